"""Type 116, MQ accounting: connection > queue > MQ call."""

from dataclasses import dataclass, field

from pex.model.job import Job, Method
from pex.model.metrics import CPU, ELAPSED
from pex.model.symbol import Symbol, SymbolKind
from pex.records.errors import Invalid
from pex.records.schema.header import TRIPLET
from pex.records.schema.kinds import from_ebcdic
from pex.records.smf import clock
from pex.zos import sections
from pex.zos.builder import UNNAMED, ImportBuilder
from pex.zos.sections import Entry

_THREAD, _MORE_QUEUES = 1, 2


@dataclass(slots=True)
class _Connection:
    first_time: int
    tallies: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """Calls, CPU and elapsed time, by queue and MQ call."""


class Queues:
    """Reads type 116 records. Each has the calls since its thread's previous record, so they all add up."""

    SUBTYPES = (_THREAD, _MORE_QUEUES)

    def __init__(self) -> None:
        self._connections: dict[tuple[str, ...], _Connection] = {}

    def add(self, record: bytes, header: Entry, time: int) -> None:
        if not (queues := _queue_sections(record, header["subtype"])):
            return
        thread = sections.THREAD_ID.first(record)
        marks = {from_ebcdic(queue["eye_catcher"]) for queue in queues}
        if from_ebcdic(thread.get("eye_catcher", b"")) != "WTID" or marks != {"WQST"}:
            raise Invalid("its thread or queue section is not where its triplet says")
        names = (header["system"], header["subsystem"], thread["connection"], thread.get("channel", b""))
        connection = self._connections.setdefault(tuple(map(from_ebcdic, names)), _Connection(time))
        connection.first_time = min(connection.first_time, time)
        for queue in queues:
            name = from_ebcdic(queue["queue"]) or UNNAMED
            for call in sections.MQ_CALLS:
                if calls := queue.get(f"{call} calls"):
                    tally = connection.tallies.setdefault((name, call), [0, 0, 0])
                    tally[0] += calls
                    tally[1] += clock.duration_ns(queue[f"{call} cpu"])
                    tally[2] += clock.duration_ns(queue[f"{call} elapsed"])

    def build(self, builder: ImportBuilder) -> list[str]:
        for (system, manager, name, channel), connection in self._connections.items():
            if not connection.tallies:
                continue
            job = Job(0, name or UNNAMED, "", "", Method.SMF, 0, system=system, job_id=channel)
            builder.add_job(job, connection.first_time)
            root = Symbol(SymbolKind.CONNECTION, "", channel, job.name)
            for (queue, call), (calls, cpu, elapsed) in connection.tallies.items():
                path = (root, Symbol(SymbolKind.QUEUE, "", manager, queue), Symbol(SymbolKind.CALL, "MQ", "MQ", call))
                builder.add_path(path, calls, {CPU.name: cpu, ELAPSED.name: elapsed})
        return []


def _queue_sections(record: bytes, subtype: int) -> list[Entry]:
    """A thread that used no queue has no triplet for them: a section begins where that would be."""
    section = sections.QUEUES if subtype == _THREAD else sections.MORE_QUEUES
    before = [sections.triplet_at(record, at) for at in range(sections.MQ_COMMON_HEADER, section.triplet, TRIPLET.size)]
    has_triplet = all(offset >= section.triplet + TRIPLET.size for offset, _, count in before if count)
    return section.entries(record) if has_triplet else []
