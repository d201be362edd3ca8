"""The counts that need no privilege: the agent's, and for a job without it the kernel's totals of reads and writes."""

import math
import os
import stat
from collections import Counter, defaultdict
from contextlib import suppress

from pex.abi.store import CodeEntry, CodeKind
from pex.arch.current import syscalls
from pex.collectors.builder import CollectionBuilder
from pex.collectors.syscalls import slots
from pex.collectors.syscalls.methods import cure_for
from pex.collectors.syscalls.tally import DAMAGED, NO_STACK, READS, WRITES, Entry, Tally
from pex.model.samples.profile import BY_HOOKS, LOWER_BOUNDS
from pex.process.untrusted import figure
from pex.recorder.store import StoredCode
from pex.session.process_table import ProcessEntry
from pex.session.since import Since

_FAMILIES = {"read_calls": ("read-family", READS), "write_calls": ("write-family", WRITES)}
_HOOKS_MISS = "They lack the loader's before a program starts, rt_sigreturn, and any made without the C library."
_WITHOUT_AGENT = (
    "was already running, or is a static or set-id program, so of its system calls only read-family and write-family "
    "are counted, with no callers."
)


def read_tally(builder: CollectionBuilder, since: Since) -> Tally:
    session, processes, timeline = builder.session, builder.processes, builder.timeline
    decoded, found = since.load() or slots.Slots(), slots.Reading()
    with suppress(OSError), session.own_site.open(slots.FILE_NAME) as descriptor:
        found = decoded.read(descriptor)
    since.save(decoded)
    method = BY_HOOKS if found.counting else "the kernel's totals of reads and writes"
    sentences = LOWER_BOUNDS, *[_HOOKS_MISS] * bool(found.counting), cure_for(session.definition)
    tally = Tally(method, exact=False, warnings=[" ".join(sentences)])
    if found.is_damaged:
        tally.warnings.append(DAMAGED)
        tally.is_complete = False
    by_pid = defaultdict[int, list[ProcessEntry]](list)
    for process in processes:
        by_pid[process.pid].append(process)

    def process_of(pid: int, tick: int) -> ProcessEntry | None:
        def distance(process: ProcessEntry) -> float:
            return max(process.began_tick - tick, tick - (process.ended_tick or math.inf))

        return min(by_pid[pid], key=distance, default=None)

    for code, (_, pid, tick) in decoded.codes.items():
        seen_ns = int(session.plan.started * 1e9) + timeline.ns(tick - timeline.began)
        tally.codes.append((_as_sampled(code, seen_ns), process_of(pid, tick)))
    tally.entries = [
        Entry(process_of(slot.pid, slot.ticks), slot.tid, "", syscalls.name_of(slot.number), stack, figure(slot.count))
        for slot, stack in found.calls
    ]
    tally.entries += [
        Entry(None, 0, "", syscalls.name_of(number), NO_STACK, count) for number, count in found.unattributed.items()
    ]
    if found.unattributed:
        tally.warnings.append(
            f"Storage ran out, so {sum(found.unattributed.values()):,} system calls have no job and no caller. Raise "
            f"maxstg ({session.definition.max_storage_kb} KB), or make room in {session.memory.parent}."
        )
    tally.counted = set(filter(None, (process_of(pid, tick) for pid, tick in found.counting)))
    # With no storage left, a job cannot say that it counts.
    tally.notes[_WITHOUT_AGENT] = [
        process for process in processes if not (process.has_agent and (process in tally.counted or found.unattributed))
    ]
    _add_totals(tally, tally.notes[_WITHOUT_AGENT])
    return tally


def _as_sampled(code: slots.Code, seen_ns: int) -> StoredCode:
    """The code as the sampler would store it. Native names are read only from the very file that was mapped."""
    if isinstance(code, slots.Function):
        entry = CodeEntry(kind=code.kind, descriptor=-1, line=code.first_line, seen_ns=seen_ns)
        return StoredCode(entry, list(code.names))
    entry = CodeEntry(kind=CodeKind.MAPPED_FILE, descriptor=-1, inode=code.inode)
    with suppress(OSError):
        file = os.stat(code.path)
        if stat.S_ISREG(file.st_mode) and file.st_ino == code.inode and file.st_ctime_ns <= seen_ns:
            entry.file_size, entry.modified_ns = file.st_size, file.st_mtime_ns
    return StoredCode(entry, [code.path])


def _add_totals(tally: Tally, processes: list[ProcessEntry]) -> None:
    """Adds each thread's totals, as a job's take in its children. The agent may have counted some before an exec."""
    known = Counter[tuple[ProcessEntry | None, int, str]]()
    for entry in tally.entries if processes else ():
        known[entry.process, entry.tid, entry.name] += entry.calls
    for process in processes:
        for tid, meter in process.observation.threads.items() if process.observation else ():
            totals = meter.counted(meter.totals)
            for key in _FAMILIES.keys() & totals.keys():
                family, members = _FAMILIES[key]
                tally.counted.add(process)
                if (count := totals[key] - sum(known[process, tid, name] for name in members)) > 0:
                    tally.entries.append(Entry(process, tid, meter.name, family, NO_STACK, count))
