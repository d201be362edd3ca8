"""Each job's life, pieced together from the journal and from what was seen from outside."""

import os
from collections import Counter
from dataclasses import dataclass, field

from pex.collector.agent import Welcome
from pex.collector.journal import entries
from pex.collector.layout import JournalEntry, JournalKind
from pex.collector.naming import job_names
from pex.collector.sighting import Sighting
from pex.collector.site import Site
from pex.collector.untrusted import figure, file_io, text
from pex.model.job import Usage

JobKey = tuple[int, int]
"""A job's pid, as it knows it, and its start time."""

SAMPLE_IT = "so it has job-level figures only. A *PROFILE definition can sample it."
_NOT_ENTERED = {
    Welcome.PASSES_IT_ON: f"is a static binary, {SAMPLE_IT}",
    Welcome.REFUSES_AGENT: f"is setuid, or built for another architecture or C library, {SAMPLE_IT}",
}


@dataclass(eq=False)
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
    sighting: Sighting | None = None
    ended_tick: int | None = None
    exit_code: int | None = None
    signal: int | None = None
    handled_crash: int | None = None
    """The signal in whose handler it exited."""
    io: Counter[str] = field(default_factory=Counter)
    """The file I/O that the agent reported at each exec and at exit."""
    peak_memory_bytes: int = 0
    own_totals: Usage | None = None
    """The kernel's count at its exit."""
    family_totals: Usage | None = None
    """The kernel's count when it was reaped, which takes in the children that it reaped itself."""
    reaped_io: Usage = field(default_factory=dict)
    """The kernel's count of its I/O, if its parent learnt that and it has no child among the jobs."""
    children_totals: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def becomes(self, uid: int, process_name: str, arguments: list[str]) -> None:
        self.uid, self.arguments = uid, arguments
        self.names = list(dict.fromkeys([*job_names(process_name, arguments), *self.names]))

    def end_by(self, tick: int) -> None:
        self.ended_tick = tick if self.ended_tick is None else min(tick, self.ended_tick)

    @property
    def final_totals(self) -> Usage | None:
        """The kernel's count of the job alone over its whole life, if it has ended and anybody took it."""
        if self.own_totals or not self.family_totals:
            return self.own_totals
        own = {name: max(0, total - self.children_totals[name]) for name, total in self.family_totals.items()}
        return own | self.reaped_io


def piece_together(sites: list[Site], sightings: list[Sighting]) -> list[Life]:
    """Parents come before their children."""
    lives: list[Life] = []
    for site in sites:
        foreign = {(sighting.own_pid, sighting.born) for sighting in sightings if sighting.is_foreign_to(site.uid)}
        lives += _replay(site, foreign | {(pid, 0) for pid, _ in foreign})
    _add_sightings(lives, sightings)
    lives = _parents_first(lives)
    for life in reversed(lives):
        if life.parent:
            life.parent.reaped_io = {}
        if life.parent and life.ended_tick and life.ended_tick <= (life.parent.ended_tick or 0):
            life.parent.children_totals.update(life.family_totals or Counter(life.own_totals) + life.children_totals)
    return lives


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


def _replay(site: Site, foreign: set[JobKey]) -> list[Life]:
    lives: list[Life] = []
    latest: dict[int, Life] = {}
    reaped: set[Life] = set()
    for entry, raw in entries(site.read_journal()):
        if (entry.pid, entry.born) in foreign:
            continue
        life = latest.get(entry.pid)
        if life in reaped or (life and entry.born and life.born not in (0, entry.born)):
            life = None
        if entry.kind in (JournalKind.JOB_BEGAN, JournalKind.JOB_LAUNCHED):
            if life is None or life.ended_tick:
                life = latest[entry.pid] = Life(entry.pid, entry.born, entry.ticks)
                lives.append(life)
            life.born = life.born or entry.born
            life.why_not_entered = _NOT_ENTERED.get(entry.status, "")
            life.has_agent = entry.kind == JournalKind.JOB_BEGAN
            life.becomes(
                entry.uid if site.uid == os.geteuid() else site.uid,
                text(entry.name),
                text(raw).removesuffix("\0").split("\0"),
            )
            if life.parent is None and life is lives[-1] and entry.parent != entry.pid:
                life.parent = latest.get(entry.parent)
        elif life and entry.kind == JournalKind.JOB_NOTE:
            life.notes = list(dict.fromkeys([*life.notes, text(raw)]))
        elif life and entry.kind == JournalKind.JOB_REAPED:
            _reap(life, entry)
            reaped.add(life)
        elif life:
            _leave(life, entry)
    return lives


def _totals(entry: JournalEntry) -> Usage:
    return {"cpu": figure(entry.cpu_ns), "faults": figure(entry.faults), "disk_bytes": figure(entry.disk_bytes)}


def _leave(life: Life, entry: JournalEntry) -> None:
    life.io = Counter({name: figure(life.io[name] + count) for name, count in file_io(entry.io).items()})
    life.peak_memory_bytes = max(life.peak_memory_bytes, figure(entry.peak_memory_bytes))
    if entry.kind == JournalKind.JOB_EXITING:
        life.own_totals, life.exit_code = _totals(entry), entry.status & 0xFF
        life.handled_crash = entry.status >> 8 & 0x1F or None
        life.end_by(entry.ticks)


def _reap(life: Life, entry: JournalEntry) -> None:
    life.end_by(entry.ticks)
    life.family_totals = _totals(entry) if entry.faults else None
    life.reaped_io = io if any((io := file_io(entry.io)).values()) else {}
    if os.WIFSIGNALED(entry.status):
        life.signal, life.exit_code = os.WTERMSIG(entry.status), None
    else:
        life.exit_code = os.WEXITSTATUS(entry.status)


def _add_sightings(lives: list[Life], sightings: list[Sighting]) -> None:
    by_key = {(life.pid, life.born): life for life in lives}
    by_pid: dict[int, Life] = {}
    for sighting in sightings:
        life = by_key.get((sighting.own_pid, sighting.born)) or by_key.pop((sighting.own_pid, 0), None)
        if life is None:
            life = Life(sighting.own_pid, sighting.born, sighting.meter.first_tick)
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
