"""Each job's life, pieced together from the journal and from what was seen from outside."""

import heapq
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat

from pex.abi.session import JournalEntry, JournalKind
from pex.model.job import Usage
from pex.process.agent import Welcome
from pex.process.names import job_names
from pex.process.observation import Sighting
from pex.process.procfs import split_command
from pex.process.untrusted import figure, file_io, text
from pex.session.journal import entries
from pex.session.site import Site

JobKey = tuple[int, int]
"""A job's pid and its start time."""

SAMPLE_IT = "so it has job-level figures only. A *PROFILE definition can sample it."
_NOT_ENTERED = {
    Welcome.PASSES_IT_ON: f"is a static binary, {SAMPLE_IT}",
    Welcome.REFUSES_AGENT: f"is built for another architecture or C library, or may not be read, {SAMPLE_IT}",
    Welcome.CHANGES_IDENTITY: f"is setuid or setgid, or has capabilities, {SAMPLE_IT}",
    Welcome.OUT_OF_REACH: "began where it could not load pex's agent (under a root directory with no /proc and no "
    f"writable folder, or with no runner to ask), {SAMPLE_IT}",
}

_BEGINNINGS = {JournalKind.JOB_BEGAN.value, JournalKind.JOB_FORKED.value, JournalKind.JOB_LAUNCHED.value}


@dataclass(eq=False, slots=True)
class Life:
    pid: int
    born: int
    began_tick: int
    parent: "Life | None" = None
    uid: int = 0
    arguments: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """Of its latest program first."""
    has_agent: bool = False
    """Whether the agent was in its latest program."""
    why_not_entered: str = ""
    had_agent: bool = False
    """Whether the agent began in any of its programs. A child that execs straight after its fork has not had it."""
    shares_parents_agent: bool = False
    joined: tuple[int, int] | None = None
    """If it was attached to: the tick at which its hooks were in, and its CPU time up to then."""
    sighting: Sighting | None = None
    ended_tick: int | None = None
    exit_code: int | None = None
    signal: int | None = None
    handled_crash: int | None = None
    """The signal in whose handler it exited."""
    io: Usage = field(default_factory=dict)
    """The file I/O that the agent reported at each exec and at exit."""
    io_before_exec: Usage = field(default_factory=dict)
    """The kernel's count as it became a program without the agent. It has the agent's own I/O in it."""
    peak_memory_bytes: int = 0
    own_totals: Usage | None = None
    """The kernel's count at its exit."""
    family_totals: Usage | None = None
    """The kernel's count when it was reaped, which takes in the children that it reaped itself."""
    reaped_io: Usage = field(default_factory=dict)
    """The kernel's count of its I/O, if its parent learnt that and it has no child among the jobs."""
    children_totals: Usage = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    has_lost_calls: bool = False
    """One of its notes tells of that."""
    process_name: str = ""
    sites: tuple[int, ...] = ()
    """The users whose sites may speak of it: the one in which it began, and those that it has become."""

    def becomes(self, uid: int, process_name: str, arguments: list[str]) -> None:
        self.uid, self.process_name, self.arguments = uid, process_name, arguments
        names = _names(process_name, tuple(arguments))
        self.names = list(dict.fromkeys([*names, *self.names])) if self.names else names

    def is_foreign_to(self, site_uid: int) -> bool:
        """Whether what that user's site says of it must be a lie."""
        if site_uid in self.sites or site_uid == os.geteuid():
            return False
        return bool(self.sites) or (self.sighting is not None and self.sighting.is_foreign_to(site_uid))

    def end_by(self, tick: int) -> None:
        self.ended_tick = tick if self.ended_tick is None else min(tick, self.ended_tick)

    @property
    def was_lost_at_exec(self) -> bool:
        """Whether it went on to a program that the agent could not follow it into."""
        is_out_of_reach = self.why_not_entered == _NOT_ENTERED[Welcome.OUT_OF_REACH]
        return is_out_of_reach or (self.had_agent and bool(self.why_not_entered))

    @property
    def final_totals(self) -> Usage | None:
        """The kernel's count of the job alone over its whole life, if it has ended and anybody took it."""
        if self.own_totals or not self.family_totals:
            return self.own_totals
        own = {name: max(0, total - self.children_totals.get(name, 0)) for name, total in self.family_totals.items()}
        return own | self.reaped_io


@lru_cache(maxsize=1024)
def _names(process_name: str, arguments: tuple[str, ...]) -> list[str]:
    """Thousands of jobs may run one command."""
    return job_names(process_name, arguments)


def piece_together(sites: list[Site], sightings: list[Sighting]) -> list[Life]:
    """Parents come before their children."""
    lives = _Replay(sites, sightings).lives
    _add_sightings(lives, sightings)
    lives = _parents_first(lives)
    for life in reversed(lives):
        if life.parent:
            life.parent.reaped_io = {}
        if life.parent and life.ended_tick and life.ended_tick <= (life.parent.ended_tick or 0):
            for part in [life.family_totals] if life.family_totals else [life.own_totals or {}, life.children_totals]:
                add_usage(life.parent.children_totals, part)
    return lives


def add_usage(totals: Usage, part: Usage) -> None:
    for name, count in part.items():
        totals[name] = figure(totals.get(name, 0) + count)


def _parents_first(lives: list[Life]) -> list[Life]:
    """Jobs that were attached to spoke up in no particular order."""
    ordered: dict[Life, None] = {}
    for life in lives:
        line: dict[Life, None] = {}
        while life not in ordered:
            line[life] = None
            if life.parent is None or life.parent in line:  # Only a journal that lies has a circle.
                life.parent = None
                break
            life = life.parent
        ordered |= dict.fromkeys(reversed(line))
    return list(ordered)


class _Replay:
    """The journals of all sites, in order of time. A job that changes its user goes on in that user's."""

    def __init__(self, sites: list[Site], sightings: list[Sighting]) -> None:
        self.lives: list[Life] = []
        self._latest: dict[tuple[int, int], Life] = {}
        """By PID namespace and the pid in it."""
        self._reaped: set[Life] = set()
        self._moves: dict[int, set[int]] = defaultdict(set)
        """By pid, the users that the runner has seen it become."""
        self._owner = os.geteuid()
        self._foreign = {
            site.uid: {
                (each.pid, born) for each in sightings if each.is_foreign_to(site.uid) for born in (each.born, 0)
            }
            for site in sites
        }
        journals = [zip(entries(site.read_journal()), repeat(site.uid)) for site in sites]
        for (entry, raw), site_uid in heapq.merge(*journals, key=lambda item: item[0][0].ticks):
            self._take(entry, raw, site_uid)

    def _take(self, entry: JournalEntry, raw: bytes, site_uid: int) -> None:
        kind, born = entry.kind, entry.born
        life = self._latest.get((entry.pid_namespace, entry.local_pid))
        if life is None and entry.pid_namespace:  # It began as a program that could not say where it is.
            life = self._latest.get((0, entry.pid)) if born else None
        if life and (life in self._reaped or (born and life.born not in (0, born))):
            life = None
        if site_uid != self._owner and not self._may_speak(site_uid, entry, life):
            return
        if kind == JournalKind.JOB_LAUNCHED and life and entry.ticks < life.began_tick:
            life.began_tick = entry.ticks  # It became a program with the agent before the runner could announce it.
        elif kind in _BEGINNINGS:
            self._begin(None if life is None or life.ended_tick else life, entry, raw, site_uid)
        elif kind == JournalKind.JOB_MOVED:
            if site_uid == self._owner:
                self._moves[entry.pid].add(entry.uid)
        elif life is None:
            return
        elif kind == JournalKind.JOB_REAPED:
            _reap(life, entry)
            self._reaped.add(life)
        elif kind == JournalKind.JOB_JOINED:
            life.joined = life.joined or (entry.ticks, figure(entry.cpu_ns))
        elif kind == JournalKind.JOB_NOTE:
            life.notes = list(dict.fromkeys([*life.notes, text(raw)]))
            life.has_lost_calls |= bool(entry.status)
        else:
            _leave(life, entry)
            self._rename(life, entry, raw, site_uid)

    def _may_speak(self, site_uid: int, entry: JournalEntry, life: Life | None) -> bool:
        if site_uid in self._moves.get(life.pid if life else entry.pid, ()):
            if life and site_uid not in life.sites:
                life.sites += (site_uid,)
            return True
        return site_uid in life.sites if life else (entry.pid, entry.born) not in self._foreign[site_uid]

    def _begin(self, life: Life | None, entry: JournalEntry, raw: bytes, site_uid: int) -> None:
        is_fork = entry.kind == JournalKind.JOB_FORKED
        if life is None:
            life = Life(entry.pid, entry.born, entry.ticks, sites=(site_uid,))
            life.parent = self._latest.get((0 if is_fork else entry.pid_namespace, entry.parent))
            self.lives.append(life)
        self._latest[entry.pid_namespace, entry.local_pid] = life
        if entry.born:
            life.pid, life.born = entry.pid, entry.born
            self._latest[0, entry.pid] = life
        life.why_not_entered = _NOT_ENTERED.get(entry.status, "")
        life.has_agent = entry.kind != JournalKind.JOB_LAUNCHED
        if not life.has_agent:
            life.io_before_exec = file_io(entry.io)
        life.had_agent |= entry.kind == JournalKind.JOB_BEGAN
        life.shares_parents_agent = entry.status == Welcome.SHARES_AGENT
        if (is_fork or life.shares_parents_agent) and life.parent:
            life.arguments = life.parent.arguments
        self._rename(life, entry, raw, site_uid)

    def _rename(self, life: Life, entry: JournalEntry, raw: bytes, site_uid: int) -> None:
        """Only root's jobs can become another user. Any other that says so is in a user namespace."""
        uid, name = entry.uid if site_uid == self._owner == 0 else site_uid, text(entry.name)
        if raw or not life.names or (uid, name) != (life.uid, life.process_name):
            life.becomes(uid, name, split_command(text(raw)) if raw else life.arguments)


def _totals(entry: JournalEntry) -> Usage:
    return {"cpu": figure(entry.cpu_ns), "faults": figure(entry.faults), "disk_bytes": figure(entry.disk_bytes)}


def _leave(life: Life, entry: JournalEntry) -> None:
    add_usage(life.io, file_io(entry.io))
    life.peak_memory_bytes = max(life.peak_memory_bytes, figure(entry.peak_memory_bytes))
    if entry.kind == JournalKind.JOB_EXITING:
        life.own_totals, life.exit_code = _totals(entry), entry.status & 0xFF
        life.handled_crash = entry.status >> 8 & 0x1F or None
        life.end_by(entry.ticks)


def _reap(life: Life, entry: JournalEntry) -> None:
    life.end_by(entry.ticks)
    life.family_totals = _totals(entry) if entry.faults else None
    life.reaped_io = file_io(entry.io) if life.own_totals is None else {}
    if os.WIFSIGNALED(entry.status):
        life.signal, life.exit_code = os.WTERMSIG(entry.status), None
    else:
        life.exit_code = os.WEXITSTATUS(entry.status)


def take_life(by_key: dict[JobKey, Life], pid: int, own_pid: int, born: int) -> Life | None:
    """That of a process which was seen from outside. One that had no runner to ask goes by its pid in its own PID
    namespace, and so does one that only its parent announced, which has no start time either."""
    return by_key.get((pid, born)) or by_key.get((own_pid, born)) or by_key.pop((own_pid, 0), None)


def _add_sightings(lives: list[Life], sightings: list[Sighting]) -> None:
    by_key = {(life.pid, life.born): life for life in lives}
    by_pid: dict[int, Life] = {}
    for sighting in sightings:
        life = take_life(by_key, sighting.pid, sighting.own_pid, sighting.born)
        if life is None:
            life = Life(sighting.pid, sighting.born, sighting.meter.first_tick)
            life.becomes(sighting.uid, sighting.meter.name, sighting.arguments)
            lives.append(life)
            life.notes += [sighting.note] if sighting.note else []
        life.parent = life.parent or by_pid.get(sighting.parent)
        life.sighting = sighting
        by_pid[sighting.pid] = life
        if sighting.ended_tick:
            # A look is timed as it begins, and a short job can start and end before it is done.
            if life.own_totals is None:
                life.end_by(max(sighting.ended_tick, life.began_tick))
            life.signal = life.signal or sighting.signal
