"""Finding a session's jobs and looking at them from outside. The runner does it often, and any command can."""

import json
import os
import time
from contextlib import suppress

import psutil

from pex.collector.accounting import Stat, read_stat
from pex.collector.journal import entries
from pex.collector.layout import JournalKind
from pex.collector.session import Session
from pex.collector.sighting import Sighting
from pex.collector.timeline import Timeline
from pex.files import atomic_write
from pex.model.errors import PexError

_CLOCK_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class Watch:
    """Use it under the session's lock."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._file = session.memory / "sightings.json"
        self._version: tuple[int, int] | None = None
        self._journal_read: dict[int, int] = {}
        self._changed = False
        self.sightings: list[Sighting] = []
        self.strangers: set[int] = set()
        """Processes that are none of the session's. They are not read again."""

    def load(self) -> "Watch":
        """Takes in what another command has seen."""
        if self._file.exists() and self._file_version() != self._version:
            stored = json.loads(self._file.read_bytes())
            self.sightings = [Sighting.from_json(sighting) for sighting in stored["sightings"]]
            self.strangers = set(stored["strangers"])
            self._version = self._file_version()
        return self

    def save(self) -> None:
        """If there is no room, what was seen lives on in this process."""
        if self._changed:
            with suppress(PexError), atomic_write(self._file, replace=True, mode=0o600, durable=False) as stream:
                stored = {"sightings": self.sightings, "strangers": list(self.strangers)}
                stream.write(json.dumps(stored, default=vars).encode())
            self._version = self._file_version() if self._file.exists() else None
            self._changed = False

    def _file_version(self) -> tuple[int, int]:
        file = self._file.stat()
        return file.st_ino, file.st_mtime_ns

    @property
    def running(self) -> list[Sighting]:
        return [sighting for sighting in self.sightings if sighting.ended_tick is None]

    def pass_over_present_processes(self) -> None:
        """Nothing that runs before a command is started can be its descendant."""
        self.strangers = set(psutil.pids())
        self._changed = True

    def add(self, pid: int, stat: Stat, timeline: Timeline, *, counts: bool) -> None:
        """If it started while collection was on, all that it has used counts."""
        now = timeline.now()
        age_s = time.clock_gettime(time.CLOCK_BOOTTIME) - stat.born / _CLOCK_TICKS_PER_S
        started = now - int(age_s * 1e9 * timeline.ticks_per_ns)
        rounding = int(1e9 / _CLOCK_TICKS_PER_S * timeline.ticks_per_ns)
        is_new = counts and started + rounding >= timeline.switches[-1]
        sighting = Sighting.first(pid, stat, max(started, timeline.switches[-1]) if is_new else now)
        sighting.look(now, counts=is_new)
        self.sightings.append(sighting)
        self._changed = True

    def look(self, timeline: Timeline, *, counts: bool = True) -> None:
        """`counts` is false for the look that ends a suspension."""
        for sighting in self.running:
            self._changed |= sighting.look(timeline.now(), counts=counts)
        announced = self._announced()
        present = set(psutil.pids())
        self.strangers &= present
        followed = {sighting.pid for sighting in self.running}
        known = {(sighting.pid, sighting.born) for sighting in self.sightings}
        candidates = (present - self.strangers | present & announced) - followed
        stats = [(pid, stat) for pid in candidates if (stat := read_stat(pid))]
        for pid, stat in sorted(stats, key=lambda pair: (pair[1].born, pair[0])):
            if (pid, stat.born) not in known and (stat.parent in followed or pid in announced):
                self.add(pid, stat, timeline, counts=counts)
                followed.add(pid)
            else:
                self.strangers.add(pid)

    def _announced(self) -> set[int]:
        """The jobs that have spoken up since the last look. An orphan has no parent to be found by."""
        pids = set()
        for site in self._session.sites():
            offset = self._journal_read.get(site.uid, 0)
            for entry, _ in entries(site.read_journal(offset)):
                offset += entry.size
                if entry.kind == JournalKind.JOB_BEGAN and (stat := read_stat(entry.pid)) and stat.born == entry.born:
                    pids.add(entry.pid)
            self._journal_read[site.uid] = offset
        return pids
