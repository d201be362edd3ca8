"""Type 30, job and step accounting: system > job > step > program."""

import sys
from dataclasses import dataclass, field

from pex.model.job import Job, Method, Usage
from pex.model.metrics import CPU, ELAPSED, FAULTS, PAGE_OUTS, SYNC_IO, ZIIP
from pex.model.symbol import Symbol, SymbolKind
from pex.records.errors import Invalid
from pex.records.schema.kinds import from_ebcdic
from pex.records.smf import clock
from pex.zos import sections
from pex.zos.builder import HUNDREDTH_NS, UNNAMED, ImportBuilder
from pex.zos.sections import Entry

_INTERVAL, _LAST_INTERVAL, _STEP_TOTAL, _JOB_TOTAL = 2, 3, 4, 5
_ABEND, _FLUSHED = 0x0200, 0x0100
_USER_ABEND = 0x8000


@dataclass(slots=True)
class _Step:
    name: str
    program: str
    is_substep: bool
    start: int | None = None
    end: int = 0
    figures: Usage = field(default_factory=dict)
    times: set[tuple[int, int]] | None = None
    """The subtype and time of each interval record. None if the step comes from its total."""
    ended: bool = False
    code: int | None = None
    indicators: int = 0


@dataclass(slots=True)
class _JobRun:
    user: str
    steps: dict[tuple[int, int, int], _Step] = field(default_factory=dict)
    """Keyed by step, substep and the time of the total (0 for intervals): a restarted step has several totals."""
    ended: bool = False


class Steps:
    """Reads type 30 records, whose subtypes overlap. A step is its total, or else the sum of its intervals."""

    SUBTYPES = (_INTERVAL, _LAST_INTERVAL, _STEP_TOTAL, _JOB_TOTAL)

    def __init__(self) -> None:
        self._runs: dict[tuple[str, str, str, int, int], _JobRun] = {}
        self._repeated = 0

    def add(self, record: bytes, header: Entry, time: int) -> None:
        if not (processor := sections.PROCESSOR.first(record)):
            return  # The record only continues another record's list of devices.
        if not (names := sections.IDENTIFICATION.first(record)):
            raise Invalid("it has no identification section")
        figures, completion = _figures(record, processor), sections.COMPLETION.first(record)
        job = (_name(header["system"]), _name(names["job"]), from_ebcdic(names["job_id"]))
        key = (*job, names.get("reader_date", 0), names.get("reader_time", 0))
        run = self._runs.setdefault(key, _JobRun(sys.intern(from_ebcdic(names.get("user", b"")))))
        subtype = header["subtype"]
        if subtype == _JOB_TOTAL:
            run.ended = True
            return
        is_total = subtype == _STEP_TOTAL
        step_key = (names["step_number"], names.get("substep", 0), time if is_total else 0)
        step = run.steps.get(step_key)
        if step and (step.times is None or (subtype, time) in step.times):
            self._repeated += 1
            return
        if step is None:
            step = run.steps[step_key] = _Step(_step_name(names), _name(names["program"]), step_key[1] > 0)
            step.times = None if is_total else set()
        start = clock.local_time(names.get("start_date", 0), names.get("start_time", 0))
        if step.times is not None:
            step.times.add((subtype, time))
            # The dump may hold only the last few intervals of a task that has run for weeks.
            start = clock.local_time(processor.get("interval_date", 0), processor.get("interval_time", 0)) or start
        step.start, step.end = min(filter(None, (step.start, start)), default=None), max(step.end, time)
        for metric, figure in figures.items():
            step.figures[metric] = step.figures.get(metric, 0) + figure
        if subtype != _INTERVAL:
            step.ended, step.code, step.indicators = True, completion.get("code"), completion.get("indicators", 0)

    def build(self, builder: ImportBuilder) -> list[str]:
        """Adds the jobs that were read to the collection, and returns warnings."""
        stepless = from_intervals = untimed = 0
        for (system, name, job_id, *_), run in self._runs.items():
            totals = {step_key[:2] for step_key, step in run.steps.items() if step.times is None}
            steps = [s for step_key, s in sorted(run.steps.items()) if s.times is None or step_key[:2] not in totals]
            if not steps:
                stepless += 1
                continue
            from_intervals += sum(step.times is not None for step in steps)
            untimed += sum(not _is_timed(step) and not step.indicators & _FLUSHED for step in steps)
            start = min(step.start if step.start and _is_timed(step) else step.end for step in steps)
            builder.add_job(_job(system, name, job_id, run, steps), start)
            _add_steps(
                builder, (Symbol(SymbolKind.SYSTEM, "", "", system), Symbol(SymbolKind.JOB, "", "", name)), steps
            )
        found = {
            "Steps that have no total in the dump, and are the sum of the intervals that it has": from_intervals,
            "Steps that have no valid start time, and so add no elapsed time": untimed,
            "Jobs that were left out, as the dump has their total (subtype 5) but none of their steps": stepless,
            "Type 30 records that are in the dump twice, and were counted once": self._repeated,
        }
        return [f"{what}: {count:,}." for what, count in found.items() if count]


def _name(stored: bytes) -> str:
    return sys.intern(from_ebcdic(stored)) or UNNAMED


def _step_name(names: Entry) -> str:
    """The step's name as JCL has it. Within a procedure, it follows the name of the calling step."""
    parts = (from_ebcdic(names.get("calling_step", b"")), from_ebcdic(names["step"]))
    return sys.intern(".".join(filter(None, parts)) or f"(step {names['step_number']})")


def _figures(record: bytes, processor: Entry) -> Usage:
    blocks, storage = sections.INPUT_OUTPUT.first(record), sections.STORAGE.first(record)
    found = {
        CPU.name: sum(processor.get(part, 0) for part in sections.CPU_PARTS) * HUNDREDTH_NS,
        ZIIP.name: processor["ziip"] * HUNDREDTH_NS if "ziip" in processor else None,
        SYNC_IO.name: blocks.get("all_blocks") or blocks.get("blocks"),
        FAULTS.name: storage.get("page_ins"),
        PAGE_OUTS.name: storage.get("page_outs"),
    }
    return {metric: figure for metric, figure in found.items() if figure is not None}


def _is_timed(step: _Step) -> bool:
    return step.start is not None and step.start <= step.end


def _job(system: str, name: str, job_id: str, run: _JobRun, steps: list[_Step]) -> Job:
    job = Job(0, name, run.user, "", Method.SMF, 0, system=system, job_id=job_id, ended=run.ended)
    ran = [(step.code, step.indicators) for step in steps if step.code is not None and not step.indicators & _FLUSHED]
    if abends := [code for code, indicators in ran if indicators & _ABEND]:
        job.abend = f"U{abends[0] & 0xFFF:04}" if abends[0] & _USER_ABEND else f"S{abends[0] & 0xFFF:03X}"
    elif run.ended:
        job.exit_status = max((code for code, _ in ran), default=None)
    return job


def _add_steps(builder: ImportBuilder, above: tuple[Symbol, Symbol], steps: list[_Step]) -> None:
    previous_end = 0
    for step in steps:
        figures = dict(step.figures)
        if step.start and _is_timed(step):
            # The substeps of a step follow each other, whichever start they give.
            start = max(step.start, previous_end) if step.is_substep and previous_end <= step.end else step.start
            figures[ELAPSED.name] = (step.end - start) * HUNDREDTH_NS
        previous_end = step.end
        path = (*above, Symbol(SymbolKind.STEP, "", above[-1].procedure, step.name))
        if step.indicators & _FLUSHED:
            builder.add_path(path, 0, figures)  # A flushed step's program never ran.
        else:
            program = Symbol(SymbolKind.PROGRAM, step.program, step.program, step.program)
            builder.add_path((*path, program), 1, figures, unfinished=not step.ended)
