"""Finding a session's jobs and looking at them from outside. The runner does it often, and any command can."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pex.abi.session import JournalEntry, JournalKind
from pex.files import atomic_write
from pex.model.errors import PexError
from pex.process.exit_signals import ExitSignals
from pex.process.observation import Observation
from pex.process.orphans import Orphans, has_inherited, was_handed_agent
from pex.process.procfs import (
    CLOCK_TICK_S,
    Stat,
    age_s,
    arguments_of,
    has_not_run,
    pid_namespace,
    process_cpu_ns,
    read_stat,
    running_pids,
    status_field,
)
from pex.session.journal import announcements
from pex.session.scope import Pick, Scope
from pex.session.session import Session
from pex.session.timeline import Timeline
from pex.session.unseen_execs import ExecWatch

_MOST_LOOKS_TO_SETTLE = 5
_YOUNG_S = 1.0
"""Until that age, a process that is none of the session's may only be in the middle of an exec."""


class _Ignored(NamedTuple):
    """A process that is none of the session's."""

    cpu_ns: int | None = None
    """If set, the process is judged again once its CPU time has changed."""
    parent: int | None = None
    """If set, the process is judged again once this parent has been chosen."""


_Announcement = tuple[JournalEntry, int]
"""A job's latest word of itself, and the user of the site that has it."""


class ProcessMonitor:
    """Needs the session's lock. The observations are saved for the other commands: the running jobs in a file
    that is rewritten, and the ended ones in a file that only grows, so that a look costs no more as time goes on."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.scope = Scope(session)
        self._file, self._ended_file = session.memory / "running.json", session.memory / "ended.jsonl"
        self._last_look_file = session.memory / "looked"
        self._version: tuple[int, int] | None = None
        self._journal_read: dict[int, int] = {}
        self._execs = ExecWatch()
        self._ended: list[Observation] = []
        """The ended jobs that have not been saved yet."""
        self._ignored: dict[int, _Ignored] = {}
        self._is_settled = True
        """False if the last look may have missed a child, as its parent ended under our eyes."""
        self.orphans: Orphans | None = None
        self.running: list[Observation] = []
        self.exit_signals = ExitSignals()
        self.has_changed = False

    def load(self) -> "ProcessMonitor":
        """Takes in what another command has seen."""
        if self._file.exists() and self._file_version() != self._version:
            stored = json.loads(self._file.read_bytes())
            self.running = [Observation.from_json(observation) for observation in stored["running"]]
            self._ignored = {pid: _Ignored(*ignored) for pid, ignored in stored["strangers"]}
            self._version = self._file_version()
        return self

    def save(self) -> None:
        """If there is no room, what was seen lives on in this process."""
        if not self.has_changed:
            return
        with suppress(PexError, OSError):
            with open(os.open(self._ended_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
                file.writelines("\n" + json.dumps(observation, default=vars) for observation in self._ended)
            self._ended = []
            with atomic_write(self._file, replace=True, mode=0o600, durable=False) as stream:
                stored = {"running": self.running, "strangers": list(self._ignored.items())}
                stream.write(json.dumps(stored, default=vars).encode())
            self._version = self._file_version()
        self.has_changed = False

    def _file_version(self) -> tuple[int, int]:
        file = self._file.stat()
        return file.st_ino, file.st_mtime_ns

    def observations(self) -> list[Observation]:
        """All jobs, running and ended, oldest first."""
        saved = []
        for line in self._ended_file.read_bytes().splitlines() if self._ended_file.exists() else ():
            with suppress(json.JSONDecodeError):  # The line's writer was killed, or ran out of room.
                saved.append(Observation.from_json(json.loads(line)))
        distinct = {(job.born, job.pid): job for job in [*self.running, *saved, *self._ended]}
        return [distinct[key] for key in sorted(distinct)]

    def reopen(self, pid: int) -> Observation | None:
        """The latest job with that pid, to be changed and saved again even if it has ended."""
        self.has_changed = True
        if running := [observation for observation in self.running if observation.pid == pid]:
            return running[-1]
        ended = [observation for observation in self.observations() if observation.pid == pid][-1:]
        self._ended += ended
        return ended[0] if ended else None

    def ignore(self, pids: Iterable[int]) -> None:
        """Ignores these processes from now on, without reading them."""
        self._ignored |= dict.fromkeys(pids, _Ignored())
        self.has_changed = True

    def ignore_all_but(self, *pids: int) -> None:
        """Nothing that runs now can be a descendant of what is about to start."""
        self.ignore(running_pids() - set(pids))

    def add(self, pid: int, stat: Stat, timeline: Timeline, *, counts: bool) -> Observation:
        """Adds a job. If it started while collection was on, all that it has used counts."""
        now, started = timeline.now(), _start_tick(stat.born, timeline)
        is_new = counts and started + CLOCK_TICK_S * 1e9 * timeline.ticks_per_ns >= timeline.switches[-1]
        observation = Observation.first(pid, stat, max(started, timeline.switches[-1]) if is_new else now)
        self.running.append(observation)
        self.look_at(observation, now, counts=is_new)
        observation.cpu_before_session_ns = observation.meter.uncounted.get("cpu", 0)
        self.has_changed = True
        return observation

    def look_at(self, observation: Observation, tick: int, *, counts: bool) -> bool:
        """Returns whether the job has run since the last look."""
        has_run = observation.look(tick, counts=counts, with_calls=self._session.definition.system_calls)
        self.has_changed |= has_run
        return has_run

    def look(self, *, just_went_off: bool = False) -> None:
        """What the jobs have used since the last look counts if collection is on, or has just gone off."""
        if pid_namespace() != self._session.plan.pid_namespace:  # Here the session's pids mean other processes.
            return
        timeline = self._session.read_timeline()
        counts = timeline.is_on or just_went_off
        last_look = self._note_look(timeline.now())
        for job in list(self.running):
            identity = job.meter.name, job.arguments, job.uid
            has_run = job.ended_tick is None and self.look_at(job, timeline.now(), counts=counts)
            if has_run and identity != (job.meter.name, job.arguments, job.uid):
                self._judge_again(job, has_new_name=identity[0] != job.meter.name)
        self._find_new(timeline, counts)
        ended = [observation for observation in self.running if observation.ended_tick is not None]
        self.running = [observation for observation in self.running if observation.ended_tick is None]
        self._ended += ended
        was_unwatched = ended and self._session.directory.exists() and not self._session.has_runner
        for observation in ended:
            observation.signal = self.exit_signals.signal_of(observation)
            if was_unwatched:
                observation.miss_end(last_look)
            if observation.awaits_agent:
                observation.note = "ended before it could be joined."
            if (zombie := read_stat(observation.pid)) and zombie.born == observation.born:
                self._ignored[observation.pid] = _Ignored()

    def _note_look(self, tick: int) -> int:
        """Returns the tick of the look before, whoever took it. The saved jobs tell only when they last changed."""
        with suppress(OSError), open(os.open(self._last_look_file, os.O_RDWR | os.O_CREAT, 0o600), "rb", 0) as file:
            earlier = int.from_bytes(file.read(8))
            os.pwrite(file.fileno(), tick.to_bytes(8), 0)
            return earlier
        return 0

    def finds_none_left(self) -> bool:
        """Looks until the answer is sure. A daemon that forks and exits during one look is caught by the next."""
        for _ in range(_MOST_LOOKS_TO_SETTLE):
            self.look()
            if self.running or self._is_settled:
                break
        return not self.running

    def would_choose(self, pid: int) -> bool:
        """Whether the next look would choose this process by its name. It needs no lock."""
        stat = read_stat(pid)
        if stat is None or self.scope.pick(pid, stat, arguments_of(pid)) is not Pick.ENTER:
            return False
        return not has_inherited(pid, self._session.memory)

    def _judge_again(self, observation: Observation, *, has_new_name: bool) -> None:
        """For a job that has run another program, or changed its title or its user."""
        if not (stat := read_stat(observation.pid)) or stat.born != observation.born:
            return
        arguments = arguments_of(observation.pid) if has_new_name else observation.arguments
        pick = self.scope.pick(observation.pid, stat, arguments)
        deserves_another_try = bool(observation.note) and has_new_name  # A static program may have run a dynamic one.
        if pick is Pick.LEAVE_OUT:
            self.running.remove(observation)
        elif not stat.is_zombie and (deserves_another_try if observation.is_chosen else pick is Pick.ENTER):
            self._choose(observation)

    def _choose(self, observation: Observation) -> None:
        """Chooses the job and its known descendants for the agent. `_find_new` takes the other descendants."""
        observation.is_chosen = True
        observation.awaits_agent = self._session.definition.enters_jobs
        observation.is_late = self._session.definition.uses_hooks
        for child in self.running:
            if child.parent == observation.pid and not child.is_chosen and child.born >= observation.born:
                self._choose(child)

    def _find_new(self, timeline: Timeline, counts: bool) -> None:
        without_agent = self._execs.without_agent(self.running if self._session.definition.enters_jobs else ())
        news = self._read_journals()
        for job in without_agent:
            if job.pid not in news and (job.is_chosen or self.scope.has_command):
                self._choose(job)
                job.is_late, job.lost_agent, self.has_changed = False, True, True
        present = running_pids()
        news = {pid: news[pid] for pid in news.keys() & present}
        announced = {pid: each for pid, each in news.items() if each[0].kind != JournalKind.JOB_EXITING}
        leaving = JournalKind.JOB_EXECUTING, JournalKind.JOB_EXITING
        self._execs.update({(pid, entry.born): entry.kind not in leaving for pid, (entry, _) in news.items()}, present)
        known = {observation.pid: observation for observation in self.running}
        self._ignored = {
            pid: ignored
            for pid, ignored in self._ignored.items()
            if pid in present
            and pid not in announced
            and (ignored.cpu_ns is None or has_not_run(process_cpu_ns(pid), ignored.cpu_ns))
        }
        self._is_settled = True
        candidates = present - self._ignored.keys() - known.keys()
        while True:
            self._judge(candidates, known, announced, timeline, counts)
            chosen = {pid for pid, observation in known.items() if observation.is_chosen}
            candidates = {pid for pid, ignored in self._ignored.items() if ignored.parent in chosen}
            if not candidates:
                break
            self._ignored = {pid: ignored for pid, ignored in self._ignored.items() if pid not in candidates}
        for pid in announced.keys() & known.keys():
            observation = known[pid]
            # A job that we are entering announces itself before its hooks are in, and so does a child that it forks.
            is_told = observation.awaits_agent and _is_true(announced[pid], pid, observation.born)
            if is_told and was_handed_agent(pid, self._session.memory):
                observation.awaits_agent, observation.is_late, observation.note = False, False, ""
                self.has_changed = True

    def _judge(
        self,
        candidates: set[int],
        known: dict[int, Observation],
        announced: dict[int, _Announcement],
        timeline: Timeline,
        counts: bool,
    ) -> None:
        """Takes each candidate as a job or ignores it. One whose parent has vanished unseen waits for the next look."""
        found = {
            pid: (cpu_ns, stat) for pid in candidates for cpu_ns in [process_cpu_ns(pid)] if (stat := read_stat(pid))
        }
        for pid in _parents_first({pid: stat for pid, (_, stat) in found.items()}):
            cpu_ns, stat = found[pid]
            parent = known.get(stat.parent)
            pick = self.scope.pick(pid, stat, [] if self.scope.has_command else arguments_of(pid))
            if pid == os.getpid() and (pid, stat.born) not in self.scope.named:
                self._ignored[pid] = _Ignored()
            elif pick is Pick.LEAVE_OUT:  # A runner's child may be about to exec a session's command.
                self._ignored[pid] = _Ignored(cpu_ns)
            elif stat.is_zombie and pick is Pick.PASS and _start_tick(stat.born + 1, timeline) < timeline.began:
                self._ignored[pid] = _Ignored()
            elif (
                pick is not Pick.PASS
                or parent
                or _is_true(announced.get(pid), pid, stat.born)
                or (self.orphans and self.orphans.includes(pid, stat))
            ):
                observation = known[pid] = self.add(pid, stat, timeline, counts=counts)
                if pick is Pick.ENTER or (parent and parent.is_chosen):
                    self._choose(observation)
            elif stat.parent in candidates and stat.parent not in self._ignored:
                self._is_settled = False
            else:
                may_be_orphan = self.orphans and self.orphans.may_be_orphan(stat) and age_s(stat.born) < _YOUNG_S
                self._ignored[pid] = _Ignored(cpu_ns if self.scope.goes_by_name or may_be_orphan else None, stat.parent)
        # One that has ended since the processes were listed may have left a child that is not on the list.
        self._is_settled &= all(stat and not stat.is_zombie for stat in map(read_stat, candidates))

    def _read_journals(self) -> dict[int, _Announcement]:
        """By pid, what is new since the last look. An orphan has no parent to be found by."""
        news: dict[int, _Announcement] = {}
        for site in self._session.sites():
            offset = self._journal_read.get(site.uid, 0)
            size, latest = announcements(site.read_journal(offset))
            news |= {
                pid: (entry, site.uid)
                for pid, entry in latest.items()
                if pid not in news or news[pid][0].ticks < entry.ticks
            }
            self._journal_read[site.uid] = offset + size
        return news


def _is_true(announcement: _Announcement | None, pid: int, born: int) -> bool:
    """Whether the announcement is of this very process. Another user's site speaks only for that user."""
    if announcement is None or announcement[0].born != born:
        return False
    return announcement[1] == os.geteuid() or str(announcement[1]) in status_field(pid, "Uid")


def _parents_first(stats: dict[int, Stat]) -> list[int]:
    """Oldest first. Within one clock tick a child can have the lower pid, as pids wrap around."""

    def depth(pid: int) -> int:
        line = {pid}
        while (pid := stats[pid].parent) in stats and pid not in line:
            line.add(pid)
        return len(line)

    return sorted(stats, key=lambda pid: (stats[pid].born, depth(pid), pid))


def _start_tick(born: int, timeline: Timeline) -> int:
    """The tick at which a process started, up to one of the kernel's clock ticks too early."""
    return timeline.now() - int(age_s(born) * 1e9 * timeline.ticks_per_ns)
