"""The process table: each job's history, from the journals and from the process monitor's observations."""

import heapq
import os
from collections import defaultdict
from dataclasses import dataclass, field, fields
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

from pex.abi.session import MOST_REAPERS, JournalEntry, JournalKind, NoteKind, Preload, Reaper
from pex.model.job import Usage
from pex.process.observation import Observation
from pex.process.procfs import split_command
from pex.process.untrusted import LARGEST_FIGURE, figure, file_io, text
from pex.session.job_names import job_names
from pex.session.journal import entries
from pex.session.since import Since
from pex.session.site import Site

JobKey = tuple[int, int]
"""A job's pid and its start time."""

SAMPLE_IT = "so it has job-level figures only. A *PROFILE definition can sample it."
_NOT_ENTERED = {
    Preload.PRELOAD_PASSES_THROUGH: f"is a static binary, {SAMPLE_IT}",
    Preload.PRELOAD_REFUSED: f"is built for another architecture or C library, or may not be read, {SAMPLE_IT}",
    Preload.CHANGES_IDENTITY: f"is setuid or setgid, or has capabilities, {SAMPLE_IT}",
    Preload.OUT_OF_REACH: "began where it could not load pex's agent (under a root directory with no /proc and no "
    f"writable folder where pex may not trace it, or with no runner to ask), {SAMPLE_IT}",
    Preload.NO_ROOM: f"began under a `ulimit -v` that left no room for pex's agent, {SAMPLE_IT}",
}

NEVER_RAN = 127
"""The status with which the loader gives up on a program."""
_FAULTS_OF_LOADING = 45
"""Loading a dynamically linked program takes more page faults than this, and a vfork child's failed exec far fewer."""
# These are compared for each entry, and on Python 3.11 a member of an enum is slow to look up.
_BEGAN, _FORKED, _LAUNCHED = JournalKind.JOB_BEGAN, JournalKind.JOB_FORKED, JournalKind.JOB_LAUNCHED
_EXECUTING, _EXITING, _REAPED = JournalKind.JOB_EXECUTING, JournalKind.JOB_EXITING, JournalKind.JOB_REAPED
_BEGINNINGS = {_BEGAN, _FORKED, _LAUNCHED}


class RunnerWait(NamedTuple):
    """A stretch in which a job waited for the runner to prepare its code."""

    began_tick: int
    cpu_before_ns: int
    ended_tick: int | None = None
    cpu_ns: int = 0
    """What the job's threads used meanwhile."""


@dataclass(eq=False, slots=True)
class ProcessEntry:
    pid: int
    born: int
    began_tick: int
    parent: "ProcessEntry | None" = None
    uid: int = 0
    arguments: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """The names that select the job, those of its latest program first."""
    has_agent: bool = False
    """Whether the agent was in its latest program."""
    why_not_entered: str = ""
    had_agent: bool = False
    """Whether the agent began in any of its programs. A child that execs straight after its fork has not had it."""
    shares_parents_agent: bool = False
    joined: tuple[int, int] | None = None
    """For a job that was attached to: the tick at which its hooks were in, and its CPU time up to then."""
    agents_tids: tuple[int, ...] = ()
    """The threads that attached the agent, and those that it has started."""
    observation: Observation | None = None
    ended_tick: int | None = None
    reaped_tick: int | None = None
    runner_waits: tuple[RunnerWait, ...] = ()
    exit_code: int | None = None
    signal: int | None = None
    handled_crash: int | None = None
    """The signal in whose handler the job exited."""
    io: Usage = field(default_factory=dict)
    """The file I/O that the agent reported at each exec and at exit."""
    io_before_exec: Usage = field(default_factory=dict)
    """The kernel's count as its latest program began, with the agent's own I/O in it."""
    peak_memory_bytes: int = 0
    childrens_peak_bytes: int = 0
    """The highest peak among the children that it has reaped, which the kernel's count at its own end takes in."""
    own_totals: Usage | None = None
    """The kernel's count of the job's usage at its exit."""
    family_totals: Usage | None = None
    """The kernel's count when the job was reaped, which takes in the children that it reaped itself."""
    reaped_io: Usage = field(default_factory=dict)
    """The kernel's count of its I/O, if its parent learnt that and it has no child among the jobs."""
    children_totals: Usage = field(default_factory=dict)
    may_have_other_children: bool = False
    """Whether `children_totals` may lack some, so that its own part of `family_totals` is not known."""
    notes: list[str] = field(default_factory=list)
    note_kinds: tuple[int, ...] = ()
    has_unseen_child: bool = False
    """Whether it reaped a child that had run a program, and of which no agent had told."""
    process_name: str = ""
    sites: tuple[int, ...] = ()
    """The users whose sites may report on the job: the one that it began as, and those that it has become."""
    tried_exec_tick: int = 0
    exec_ticks: tuple[int, ...] = ()
    """When each of its programs gave way to the next."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """The default way to pickle an entry takes longer than replaying its part of the journal."""
        return ProcessEntry, _values(self)

    @property
    def key(self) -> JobKey:
        return self.pid, self.born

    @property
    def outer_pid(self) -> int:
        """The job's pid in the session's PID namespace, as far as that is known."""
        return self.observation.pid if self.observation else self.pid

    def becomes(self, uid: int, process_name: str, arguments: list[str]) -> None:
        self.uid, self.process_name, self.arguments = uid, process_name, arguments
        names = _names(process_name, tuple(arguments))
        self.names = list(dict.fromkeys([*names, *self.names])) if self.names else names

    def is_foreign_to(self, site_uid: int) -> bool:
        """Whether what that user's site says of this job must be a lie."""
        if site_uid in self.sites or site_uid == os.geteuid():
            return False
        return bool(self.sites) or (self.observation is not None and self.observation.is_foreign_to(site_uid))

    def is_agents_thread(self, tid: int, name: str) -> bool:
        """For a thread that was seen from outside. That may have been before it had its name."""
        return name == "pex agent" or (tid in self.agents_tids and self.pid == self.outer_pid)

    def end_by(self, tick: int) -> None:
        self.ended_tick = tick if self.ended_tick is None else min(tick, self.ended_tick)

    @property
    def last_seen_tick(self) -> int | None:
        """Set if nobody was there when the job ended. It ran up to this tick, and `ended_tick` is only a bound."""
        seen = self.observation
        return seen.last_seen_tick if seen and seen.ended_tick == self.ended_tick else None

    @property
    def was_lost_at_exec(self) -> bool:
        """Whether the job went on to a program that the agent could not follow it into. A static one that is a job of
        its own does not count, as common libraries run `ldconfig`, which must not fail a comparison."""
        why = self.why_not_entered
        return bool(why) and (self.had_agent or why != _NOT_ENTERED[Preload.PRELOAD_PASSES_THROUGH])

    @property
    def has_lost_calls(self) -> bool:
        """Whether one of `notes` says that calls went uncounted."""
        return NoteKind.NOTE_LOST_CALLS in self.note_kinds

    @property
    def exited_unseen(self) -> bool:
        """Whether the job exited and its agent did not see that. It may have run another program first."""
        return self.has_agent and self.exit_code not in (None, NEVER_RAN) and self.own_totals is None

    @property
    def final_totals(self) -> Usage | None:
        """The kernel's count of the job alone over its whole life, if it has ended and anybody took it."""
        if self.own_totals or not self.family_totals or self.may_have_other_children:
            return self.own_totals
        own = {name: max(0, total - self.children_totals.get(name, 0)) for name, total in self.family_totals.items()}
        return own | self.reaped_io


_values = attrgetter(*(member.name for member in fields(ProcessEntry)))


@lru_cache(maxsize=1024)
def _names(process_name: str, arguments: tuple[str, ...]) -> list[str]:
    """Thousands of jobs may run one command."""
    return job_names(process_name, arguments)


def build_process_table(sites: list[Site], observations: list[Observation], since: Since) -> list[ProcessEntry]:
    """Parents come before their children. Only the journal entries that are new since the last read are replayed."""
    replay = since.load()
    if not (replay and replay.advance(sites, observations)):
        (replay := _Replay()).advance(sites, observations)
    since.save(replay)
    processes: list[ProcessEntry] = replay.processes
    _add_observations(processes, observations)
    processes = _parents_first(processes)
    unrecorded = _unrecorded_children(sites, processes)
    for process in reversed(processes):
        for name, total in unrecorded.get(process, {}).items():
            process.children_totals[name] = max(total, process.children_totals.get(name, 0))
        if process.parent:
            process.parent.reaped_io = {}
        if process.parent and process.ended_tick and process.ended_tick <= (process.parent.ended_tick or 0):
            own_and_children = [process.own_totals or {}, process.children_totals]
            for part in [process.family_totals] if process.family_totals else own_and_children:
                add_usage(process.parent.children_totals, part)
    return processes


def _unrecorded_children(sites: list[Site], processes: list[ProcessEntry]) -> dict[ProcessEntry, Usage]:
    """The totals of all its children, for each job that could not write the end of one to the journal."""
    found = {}
    for site in sites:
        control = site.control()
        reapers = {(each.pid, each.born): each for each in control.reapers[: control.reaper_count]}
        for process in processes if reapers else ():
            if site.uid in process.sites and process.key in reapers:
                found[process] = _totals(reapers[process.key])
            elif site.uid in process.sites:
                process.may_have_other_children |= process.has_agent and control.reaper_count > MOST_REAPERS
    return found


def add_usage(totals: Usage, part: Usage) -> None:
    for name, count in part.items():
        totals[name] = figure(totals.get(name, 0) + count)


def _parents_first(processes: list[ProcessEntry]) -> list[ProcessEntry]:
    """Jobs that were attached to announced themselves in no particular order."""
    ordered: dict[ProcessEntry, None] = {}
    for process in processes:
        if process.parent in ordered:
            ordered[process] = None
            continue
        line: dict[ProcessEntry, None] = {}
        while process not in ordered:
            line[process] = None
            if process.parent is None or process.parent in line:  # Only a journal that lies has a circle.
                process.parent = None
                break
            process = process.parent
        ordered |= dict.fromkeys(reversed(line))
    return list(ordered)


class _Replay:
    """The journals of all sites, in order of time. A job that changes its user goes on in that user's."""

    def __init__(self) -> None:
        self.processes: list[ProcessEntry] = []
        self._latest: dict[tuple[int, int], ProcessEntry] = {}
        """The latest process, by PID namespace and the pid in it."""
        self._reaped: set[ProcessEntry] = set()
        self._moves: dict[int, set[int]] = defaultdict(set)
        """By pid, the users that the runner has seen it become."""
        self._owner = os.geteuid()
        self._offsets: dict[int, int] = defaultdict(int)
        """By site, how many bytes of its journal have been replayed."""
        self._last_tick = -1
        self._foreign: set[tuple[int, int, int]] = set()
        """A site's user, with the pid and start time of a job that has not been seen with that user."""
        self._claims: set[tuple[int, int, int]] = set()
        """The jobs that other users' sites have spoken of first, in the same form."""

    def advance(self, sites: list[Site], observations: list[Observation]) -> bool:
        """Replays the new entries. Returns False if they, or the observations, call the earlier ones into question."""
        foreign = {
            (site.uid, each.pid, born)
            for site in sites
            for each in observations
            if each.is_foreign_to(site.uid)
            for born in (each.born, 0)
        }
        if (foreign ^ self._foreign) & self._claims:
            return False
        self._foreign, replayed_to = foreign, self._last_tick if len(sites) > 1 else -1
        journals = [zip(entries(site.read_journal(self._offsets[site.uid])), repeat(site.uid)) for site in sites]
        for (entry, raw), site_uid in heapq.merge(*journals, key=lambda item: item[0][0].ticks):
            if (tick := entry.ticks) <= replayed_to:  # This entry belongs before one from another site.
                return False
            self._offsets[site_uid] += entry.size
            if tick > self._last_tick:
                self._last_tick = tick
            self._take(entry, raw, site_uid)
        return True

    def _move(self, entry: JournalEntry) -> None:
        """The job may leave a file in its new site, and be killed before it has written to that site's journal."""
        self._moves[entry.pid].add(entry.uid)
        in_namespaces = (each for each in reversed(self._latest.values()) if each.pid == entry.pid)
        process = self._latest.get((0, entry.pid)) or next(in_namespaces, None)
        if process and not process.ended_tick and entry.uid not in process.sites:
            process.sites += (entry.uid,)

    def _take(self, entry: JournalEntry, raw: bytes, site_uid: int) -> None:
        kind, born = entry.kind, entry.born
        process = self._latest.get((entry.pid_namespace, entry.local_pid))
        if process is None and entry.pid_namespace:  # The job's first program could not name its namespace.
            process = self._latest.get((0, entry.pid)) if born else None
        if kind == _REAPED and (reaper := self._latest.get((entry.pid_namespace, entry.parent))):
            reaper.childrens_peak_bytes = max(reaper.childrens_peak_bytes, figure(entry.peak_memory_bytes))
        if process is None and kind == _REAPED:
            self._reap_stranger(entry, site_uid)
        if process and (process in self._reaped or (born and process.born not in (0, born))):
            process = None
        if site_uid != self._owner and not self._may_speak(site_uid, entry, process):
            return
        if kind == _LAUNCHED and process and entry.ticks < process.began_tick:
            process.began_tick = entry.ticks  # The job ran a program with the agent before the runner announced it.
        elif kind in _BEGINNINGS:
            self._begin(None if process is None or process.ended_tick else process, entry, raw, site_uid)
        elif process and kind in (_EXITING, _EXECUTING):
            _leave(process, entry)
            process.tried_exec_tick = entry.ticks
            self._rename(process, entry, raw, site_uid)
        elif process and kind == _REAPED:
            _reap(process, entry)
            self._reaped.add(process)
        elif kind == JournalKind.JOB_MOVED and site_uid == self._owner:
            self._move(entry)
        elif process and kind == JournalKind.JOB_JOINED:
            process.agents_tids += (entry.status,)
            process.joined = process.joined or (entry.ticks, figure(entry.cpu_ns))
        elif process and kind == JournalKind.JOB_OWN_THREAD:
            process.agents_tids += (entry.status,)
        elif process and kind == JournalKind.JOB_WAITING:
            process.runner_waits += (RunnerWait(entry.ticks, figure(entry.cpu_ns)),)
        elif process and kind == JournalKind.JOB_ANSWERED:
            _end_wait(process, entry)
        elif process and kind == JournalKind.JOB_NOTE:
            process.notes = list(dict.fromkeys([*process.notes, text(raw)]))
            process.note_kinds = tuple({*process.note_kinds, entry.status})

    def _reap_stranger(self, entry: JournalEntry, site_uid: int) -> None:
        """A child in another PID namespace than its parent's goes by another pid there, and is no stranger."""
        parent = None if entry.pid_namespace else self._latest.get((0, entry.parent))
        has_run = entry.faults >= _FAULTS_OF_LOADING and os.WEXITSTATUS(entry.status) != NEVER_RAN
        if parent and site_uid in (self._owner, *parent.sites):
            parent.has_unseen_child |= has_run and os.WIFEXITED(entry.status)

    def _may_speak(self, site_uid: int, entry: JournalEntry, process: ProcessEntry | None) -> bool:
        if site_uid in self._moves.get(process.pid if process else entry.pid, ()):
            if process and site_uid not in process.sites:
                process.sites += (site_uid,)
            return True
        if process:
            return site_uid in process.sites
        self._claims.add(claim := (site_uid, entry.pid, entry.born))
        return claim not in self._foreign

    def _begin(self, process: ProcessEntry | None, entry: JournalEntry, raw: bytes, site_uid: int) -> None:
        is_fork = entry.kind == _FORKED
        if process is None:
            process = ProcessEntry(entry.pid, entry.born, entry.ticks, sites=(site_uid,))
            process.parent = self._latest.get((0 if is_fork else entry.pid_namespace, entry.parent))
            self.processes.append(process)
        self._latest[entry.pid_namespace, entry.local_pid] = process
        if entry.born:
            process.pid, process.born = entry.pid, entry.born
            self._latest[0, entry.pid] = process
        if process.tried_exec_tick:
            process.exec_ticks, process.tried_exec_tick = (*process.exec_ticks, process.tried_exec_tick), 0
        _end_wait(process, entry)  # Another thread has run a program.
        process.why_not_entered = _NOT_ENTERED.get(entry.status, "")
        process.has_agent = entry.kind != _LAUNCHED
        process.io_before_exec = file_io(entry.io)
        process.had_agent |= entry.kind == _BEGAN
        process.shares_parents_agent = not process.has_agent and entry.status == Preload.SHARES_AGENT
        if (is_fork or process.shares_parents_agent) and process.parent:
            process.arguments = process.parent.arguments
        self._rename(process, entry, raw, site_uid)

    def _rename(self, process: ProcessEntry, entry: JournalEntry, raw: bytes, site_uid: int) -> None:
        """Only root's jobs can become another user. Any other that says so is in a user namespace."""
        uid, name = entry.uid if site_uid == self._owner == 0 else site_uid, text(entry.name)
        if raw or not process.names or (uid, name) != (process.uid, process.process_name):
            process.becomes(uid, name, split_command(text(raw)) if raw else process.arguments)


def _totals(entry: JournalEntry | Reaper) -> Usage:
    cpu, faults, disk_bytes = entry.cpu_ns, entry.faults, entry.disk_bytes
    if not 0 <= cpu | faults | disk_bytes < LARGEST_FIGURE:
        cpu, faults, disk_bytes = figure(cpu), figure(faults), figure(disk_bytes)
    return {"cpu": cpu, "faults": faults, "disk_bytes": disk_bytes}


def _end_wait(process: ProcessEntry, entry: JournalEntry) -> None:
    if process.runner_waits and (wait := process.runner_waits[-1]).ended_tick is None:
        wait = wait._replace(ended_tick=entry.ticks, cpu_ns=figure(entry.cpu_ns - wait.cpu_before_ns))
        process.runner_waits = (*process.runner_waits[:-1], wait)


def _leave(process: ProcessEntry, entry: JournalEntry) -> None:
    if io := file_io(entry.io):
        add_usage(process.io, io)
    process.peak_memory_bytes = max(process.peak_memory_bytes, figure(entry.peak_memory_bytes))
    if entry.kind == _EXITING:
        process.own_totals, process.exit_code = _totals(entry), entry.status & 0xFF
        process.handled_crash = entry.status >> 8 & 0x1F or None
        process.end_by(entry.ticks)


def _reap(process: ProcessEntry, entry: JournalEntry) -> None:
    process.end_by(entry.ticks)
    process.reaped_tick = entry.ticks
    process.family_totals = _totals(entry) if entry.faults else None
    process.reaped_io = file_io(entry.io) if process.own_totals is None else {}
    if os.WIFSIGNALED(entry.status):
        process.signal, process.exit_code = os.WTERMSIG(entry.status), None
        if process.has_agent and (peak := figure(entry.peak_memory_bytes)) > process.childrens_peak_bytes:
            process.peak_memory_bytes = max(process.peak_memory_bytes, peak)
    else:
        process.exit_code = os.WEXITSTATUS(entry.status)


def take_process(by_key: dict[JobKey, ProcessEntry], pid: int, own_pid: int, born: int) -> ProcessEntry | None:
    """The entry of a process that was seen from outside. A job with no runner to ask goes by its pid in its own PID
    namespace, and so does one that only its parent announced, which has no start time either."""
    return by_key.get((pid, born)) or by_key.get((own_pid, born)) or by_key.pop((own_pid, 0), None)


def _add_observations(processes: list[ProcessEntry], observations: list[Observation]) -> None:
    by_key = {process.key: process for process in processes}
    by_pid: dict[int, ProcessEntry] = {}
    for observation in observations:
        process = take_process(by_key, observation.pid, observation.own_pid, observation.born)
        if process is None:
            process = ProcessEntry(observation.pid, observation.born, observation.meter.first_tick)
            process.becomes(observation.uid, observation.meter.name, observation.arguments)
            processes.append(process)
            process.notes += [observation.note] if observation.note else []
        process.parent = process.parent or by_pid.get(observation.parent)
        process.observation = observation
        by_pid[observation.pid] = process
        if observation.ended_tick:
            # A look is timed as it begins, and a short job can start and end before it is done.
            if process.own_totals is None:
                process.end_by(max(observation.ended_tick, process.began_tick))
            process.signal = process.signal or observation.signal
