"""Finding a session's jobs and looking at them from outside. The runner does it often, and any command can."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

import psutil

from pex.collector.accounting import CLOCK_TICK_S, Stat, age_s, pid_namespace, process_cpu_ns, read_stat, status_field
from pex.collector.deaths import Deaths
from pex.collector.journal import announced
from pex.collector.scope import Pick, Scope
from pex.collector.session import Session
from pex.collector.sighting import Sighting
from pex.collector.timeline import Timeline
from pex.files import atomic_write
from pex.model.errors import PexError


class Watch:
    """Use it under the session's lock. What it has seen is saved for the other commands: the running jobs in a file
    that is rewritten, and the ended ones in a file that only grows, so that a look costs no more as time goes on."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.scope = Scope(session)
        self._file, self._ended_file = session.memory / "running.json", session.memory / "ended.jsonl"
        self._version: tuple[int, int] | None = None
        self._journal_read: dict[int, int] = {}
        self._ended: list[Sighting] = []
        """Not saved yet."""
        self._strangers: dict[int, int | None] = {}
        """Processes that are none of the session's. One with its CPU time is judged again once it has run."""
        self.running: list[Sighting] = []
        self.deaths = Deaths()
        self.has_changed = False

    def load(self) -> "Watch":
        """Takes in what another command has seen."""
        if self._file.exists() and self._file_version() != self._version:
            stored = json.loads(self._file.read_bytes())
            self.running = [Sighting.from_json(sighting) for sighting in stored["running"]]
            self._strangers = dict(stored["strangers"])
            self._version = self._file_version()
        return self

    def save(self) -> None:
        """If there is no room, what was seen lives on in this process."""
        if not self.has_changed:
            return
        with suppress(PexError, OSError):
            with open(os.open(self._ended_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
                file.writelines("\n" + json.dumps(sighting, default=vars) for sighting in self._ended)
            self._ended = []
            with atomic_write(self._file, replace=True, mode=0o600, durable=False) as stream:
                stored = {"running": self.running, "strangers": list(self._strangers.items())}
                stream.write(json.dumps(stored, default=vars).encode())
            self._version = self._file_version()
        self.has_changed = False

    def _file_version(self) -> tuple[int, int]:
        file = self._file.stat()
        return file.st_ino, file.st_mtime_ns

    def sightings(self) -> list[Sighting]:
        """Running and ended, oldest first."""
        saved = []
        for line in self._ended_file.read_bytes().splitlines() if self._ended_file.exists() else ():
            with suppress(json.JSONDecodeError):  # Its writer was killed, or ran out of room.
                saved.append(Sighting.from_json(json.loads(line)))
        distinct = {(sighting.born, sighting.pid): sighting for sighting in [*self.running, *saved, *self._ended]}
        return [distinct[key] for key in sorted(distinct)]

    def pass_over(self, pids: Iterable[int]) -> None:
        """They are not read again."""
        self._strangers |= dict.fromkeys(pids)
        self.has_changed = True

    def pass_over_all_but(self, *pids: int) -> None:
        """Nothing that runs now can be a descendant of what is about to start."""
        self.pass_over(set(psutil.pids()) - set(pids))

    def add(self, pid: int, stat: Stat, timeline: Timeline, *, counts: bool) -> Sighting:
        """If it started while collection was on, all that it has used counts."""
        now, started = timeline.now(), _start_tick(stat, timeline)
        is_new = counts and started + CLOCK_TICK_S * 1e9 * timeline.ticks_per_ns >= timeline.switches[-1]
        sighting = Sighting.first(pid, stat, max(started, timeline.switches[-1]) if is_new else now)
        self.running.append(sighting)
        sighting.look(now, counts=is_new, with_calls=self._session.definition.system_calls)
        self.has_changed = True
        return sighting

    def look(self, timeline: Timeline, *, counts: bool = True) -> None:
        """`counts` is false for a look during a suspension, or at its end."""
        if pid_namespace() != self._session.plan.pid_namespace:  # Here its pids mean other processes.
            return
        self._leave_out_this_command()
        for sighting in self.running:
            if sighting.ended_tick is None:
                self.has_changed |= sighting.look(
                    timeline.now(), counts=counts, with_calls=self._session.definition.system_calls
                )
        self._find_new(timeline, counts)
        ended = [sighting for sighting in self.running if sighting.ended_tick is not None]
        self.running = [sighting for sighting in self.running if sighting.ended_tick is None]
        self._ended += ended
        for sighting in ended:
            sighting.signal = self.deaths.signal_of(sighting)
        zombies = (sighting for sighting in ended if (stat := read_stat(sighting.pid)) and stat.born == sighting.born)
        self._strangers |= dict.fromkeys(sighting.pid for sighting in zombies)

    def _leave_out_this_command(self) -> None:
        """The runner has taken it for one of all jobs, and `pex stop` would be the top job of a quiet machine."""
        if not self.scope.has_command:
            for sighting in [each for each in self.running if each.pid == os.getpid() and not each.is_chosen]:
                self.running.remove(sighting)
                self.pass_over([sighting.pid])

    def _find_new(self, timeline: Timeline, counts: bool) -> None:
        announced = self._announced()
        present = set(psutil.pids())
        self._strangers = {
            pid: cpu_ns
            for pid, cpu_ns in self._strangers.items()
            if pid in present and pid not in announced and (cpu_ns is None or cpu_ns == process_cpu_ns(pid))
        }
        followed = {sighting.pid: sighting for sighting in self.running}
        candidates = present - self._strangers.keys() - followed.keys()
        found = [(pid, process_cpu_ns(pid), stat) for pid in candidates if (stat := read_stat(pid))]
        for pid, cpu_ns, stat in sorted(found, key=lambda process: (process[2].born, process[0])):
            parent = followed.get(stat.parent)
            pick = self.scope.pick(pid, stat)
            is_pex = pid == os.getpid() and (pid, stat.born) not in self.scope.named
            if is_pex or (pick is Pick.PASS and parent is None and pid not in announced):
                self._strangers[pid] = cpu_ns if self.scope.goes_by_name and not is_pex else None
                continue
            sighting = followed[pid] = self.add(pid, stat, timeline, counts=counts)
            is_heir = parent is not None and parent.is_chosen
            sighting.is_chosen = pick is Pick.ENTER or (is_heir and _start_tick(stat, timeline) >= timeline.began)
            sighting.awaits_agent = sighting.is_chosen and self._session.definition.uses_hooks
            if is_heir and not sighting.is_chosen and self._session.definition.uses_hooks:
                sighting.note = "was already running under a chosen job, and is measured from outside. --pid enters it."
        for pid in announced & followed.keys():
            followed[pid].awaits_agent = False

    def _announced(self) -> set[int]:
        """The jobs that have spoken up since the last look. An orphan has no parent to be found by."""
        pids: set[int] = set()
        for site in self._session.sites():
            offset = self._journal_read.get(site.uid, 0)
            size, jobs = announced(site.read_journal(offset))
            pids |= {pid for pid, born in jobs.items() if _is_running_as(pid, born, site.uid)}
            self._journal_read[site.uid] = offset + size
        return pids


def _is_running_as(pid: int, born: int, site_uid: int) -> bool:
    """Another user's site is believed only of that user's processes."""
    if (stat := read_stat(pid)) is None or stat.born != born:
        return False
    return site_uid == os.geteuid() or str(site_uid) in status_field(pid, "Uid")


def _start_tick(stat: Stat, timeline: Timeline) -> int:
    """Up to one of the kernel's clock ticks too early."""
    return timeline.now() - int(age_s(stat.born) * 1e9 * timeline.ticks_per_ns)
