"""Reading the call statistics of a session's data areas, many small ones at a time."""

import os
from collections import Counter
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from pex.collectors.builder import CollectionBuilder
from pex.collectors.calls.area import AreaCopy, Areas, DamagedArea, copy_area, copy_running_area
from pex.collectors.calls.decode import Decoder, decode_evicted
from pex.collectors.calls.requests import tidied
from pex.collectors.calls.retired import load_retired, save_retired
from pex.collectors.counts import Counts, add_up
from pex.process.untrusted import LARGEST_TOTAL
from pex.runtimes.native.coverage import read_coverage
from pex.session.process_table import JobKey, ProcessEntry
from pex.session.since import Since
from pex.session.site import Site, pid_of_area

_BYTES_IN_BATCH, _AREAS_IN_BATCH = 16 << 20, 1000
_PARTS_HELD = 4
_SITE_UID = attrgetter("copy.header.site_uid")


@dataclass
class _Copied:
    name: str
    process: ProcessEntry
    copy: AreaCopy


def read_calls(builder: CollectionBuilder, since: Since) -> None:
    """A running job's counters can all change. An ended job's area is decoded once, and then retired or settled."""
    reader, collection = _AreaReader(builder, since.load() or load_retired(builder.session)), builder.collection
    if since and not collection.merge_jobs:
        since.save(reader.settle())
    reader.add_evicted()
    reader.add_areas(reader.all_areas())
    counts = builder.counts = tidied(reader.total())
    builder.damaged += reader.damaged
    builder.needs_agent = builder.session.definition.uses_hooks
    collection.symbols, collection.tree, collection.procedures = counts.symbols, counts.tree, counts.procedures
    for table in (collection.tree, collection.procedures):
        if len(table.latencies):
            table.latencies = table.latencies.without_outliers(table["calls"], table.location)
    collection.slowest = counts.slowest
    collection.has_sql, collection.sql = builder.session.definition.sql, counts.sql
    collection.overhead_removed_ns = sum(area.overhead_ns for area in counts.areas) if counts.areas else None
    collection.objects, collection.skipped = read_coverage(builder.session.memory)


def retire_areas(builder: CollectionBuilder, in_use: Container[str]) -> Counter[int]:
    """Merges the data areas of ended jobs into the retired statistics. Returns by site the storage of all those."""
    counts, session = load_retired(builder.session), builder.session
    reader = _AreaReader(builder, counts)
    if ended := [(site, name) for site, name in reader.ended_areas() if name not in in_use]:
        reader.add_areas(ended)
        counts = reader.total()
        save_retired(session, counts)
    for name in {area.name for area in counts.areas} & {f"{site.uid}/{name}" for site, name in ended}:
        with suppress(OSError):  # An area that could not be read stays, to be read or reported in the end.
            os.unlink(f"{session.memory}/{name}")
    retired = Counter[int]()
    for area in counts.areas:
        retired[area.site_uid] += area.storage_bytes
    return retired


class _AreaReader:
    """Adds data areas to earlier statistics. A job that only its area tells of is added to the process table."""

    def __init__(self, builder: CollectionBuilder, earlier: Counts) -> None:
        session, processes = builder.session, builder.processes
        self._definition, self._processes, self._scope = session.definition, processes, builder.scope
        self._timeline, self._now = builder.timeline, builder.now
        self._sites = {site.uid: site for site in session.sites()}
        self._by_key = {process.key: process for process in processes}
        self._running = {process.pid for process in processes if process.ended_tick is None}
        self._parts = [earlier]
        self._added = {area.name for area in earlier.areas}
        self._room = LARGEST_TOTAL - earlier.largest_total()
        self.damaged = 0
        for area in earlier.areas:
            self._process_of(area.job)

    def all_areas(self) -> list[tuple[Site, str]]:
        return [(site, name) for site in self._sites.values() for name in site.area_names()]

    def ended_areas(self) -> list[tuple[Site, str]]:
        ended = {process.pid for process in self._processes} - self._running
        return [(site, name) for site, name in self.all_areas() if pid_of_area(name) in ended]

    def settle(self) -> Counts:
        """Adds the areas of ended jobs. One that is damaged is left for the next try, which counts it."""
        self.add_areas(self.ended_areas())
        settled, self.damaged = self.total(), 0
        self._parts, self._added = [settled], {area.name for area in settled.areas}
        return settled

    def add_evicted(self) -> None:
        """Evicted tallies are read before the areas: one that is evicted in between is then never counted twice."""
        for site in self._sites.values():
            try:
                self._add(decode_evicted(site.name_table(), self._timeline))
            except DamagedArea:
                self.damaged += 1

    def add_areas(self, areas: Iterable[tuple[Site, str]]) -> None:
        batch: list[_Copied] = []
        size = 0
        for site, name in areas:
            if copied := self._copy(site, name):
                batch.append(copied)
                size += len(copied.copy.chunks)
            if size > _BYTES_IN_BATCH or len(batch) == _AREAS_IN_BATCH:
                self._decode(batch)
                batch, size = [], 0
        self._decode(batch)

    def total(self) -> Counts:
        return add_up(self._parts, merge_jobs=self._definition.merge_jobs)

    def _copy(self, site: Site, file: str) -> _Copied | None:
        if (name := f"{site.uid}/{file}") in self._added:
            return None
        try:
            copy = (copy_running_area if pid_of_area(file) in self._running else copy_area)(site, file)
            if copy is None:
                return None
            process = self._process_of((copy.header.pid, copy.header.born))
            if process.is_foreign_to(site.uid) or copy.header.site_uid not in self._sites:
                raise DamagedArea
            is_left_out = self._scope.leaves_out(*process.key, process.arguments)
            return None if is_left_out else _Copied(name, process, copy)
        except (OSError, DamagedArea):
            self.damaged += 1
            return None

    def _decode(self, batch: list[_Copied]) -> None:
        """The names are read after the areas, so that none is missing."""
        for uid, group in groupby(sorted(batch, key=_SITE_UID), _SITE_UID):
            pending, names = [list(group)], self._sites[uid].name_table()
            while pending and (some := pending.pop()):
                areas, processes = Areas([each.copy for each in some], names), [each.process for each in some]
                try:
                    decoder = Decoder(areas, processes, self._timeline, self._now)
                    self._add(decoder.counts([each.name for each in some], hierarchical=self._definition.keeps_paths))
                except DamagedArea:  # The halves are tried apart, until only the damaged ones are left out.
                    self.damaged += len(some) == 1
                    pending += [some[len(some) // 2 :], some[: len(some) // 2]] if len(some) > 1 else []

    def _add(self, counts: Counts) -> None:
        if (total := counts.largest_total()) > self._room:
            raise DamagedArea
        self._room -= total
        self._parts.append(counts)
        if len(self._parts) > _PARTS_HELD:
            self._parts = [self.total()]

    def _process_of(self, key: JobKey) -> ProcessEntry:
        """A job can have an area and yet be unknown: it has only just begun, or the journal was full."""
        if key not in self._by_key:
            self._by_key[key] = ProcessEntry(*key, self._now, names=["?"], uid=os.geteuid())
            self._processes.append(self._by_key[key])
        return self._by_key[key]
