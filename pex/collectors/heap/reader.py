"""Reading a session's ledgers into totals, many small ones at a time, and retiring those of ended jobs."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

import numpy as np

from pex.abi.heap import GROWTH_POINTS, LEDGER_SUFFIX
from pex.collectors.builder import CollectionBuilder
from pex.collectors.heap.decode import decode
from pex.collectors.heap.killed import charge_last_pages
from pex.collectors.heap.ledger import DamagedLedger, Ledger, copy_ledger, copy_peak
from pex.collectors.heap.retired import load_retired, save_retired
from pex.collectors.heap.totals import Totals, add_up
from pex.process.untrusted import LARGEST_TOTAL
from pex.session.process_table import JobKey, ProcessEntry
from pex.session.site import Site, pid_of_area

_BYTES_IN_BATCH = 16 << 20
_PARTS_HELD = 4


def retire_ledgers(builder: CollectionBuilder) -> Counter[int]:
    """Merges the ledgers of ended jobs into the retired totals. Returns by site the storage of all those."""
    reader, session = LedgerReader(builder), builder.session
    names = reader.add_ledgers(only_ended=True)
    by_site = reader.by_site()
    if names:
        save_retired(session, by_site)
    for name in names & {ledger.name for totals in by_site.values() for ledger in totals.ledgers}:
        with suppress(OSError):  # A ledger that could not be read stays, to be read or reported in the end.
            os.unlink(session.memory / name)
    return Counter({uid: sum(ledger.storage_bytes for ledger in totals.ledgers) for uid, totals in by_site.items()})


class LedgerReader:
    """Adds ledgers to the retired totals. A job that only its ledger tells of is added to the process table."""

    def __init__(self, builder: CollectionBuilder) -> None:
        self._builder, self._definition = builder, builder.session.definition
        self._sites = {site.uid: site for site in builder.session.sites()}
        self._by_key = {process.key: process for process in builder.processes}
        self._running = {process.key for process in builder.processes if process.ended_tick is None}
        self._peaks = {uid: copy_peak(site) for uid, site in self._sites.items()}
        """They are read before the ledgers, where a path that changes meanwhile keeps what it held at the peak."""
        retired = {uid: totals for uid, totals in load_retired(builder.session).items() if uid in self._sites}
        self._parts = defaultdict(list, {uid: [each.at_peak(self._peaks[uid].peak)] for uid, each in retired.items()})
        self._added = {ledger.name for totals in retired.values() for ledger in totals.ledgers}
        self._room = LARGEST_TOTAL - sum(totals.largest_total() for totals in retired.values())
        self._spacing = 1
        self._span = [int(end(each.tick)) for each in retired.values() if len(each.tick) for end in (np.min, np.max)]
        """The first and the last tick of all the ledgers so far are among these."""
        self.damaged = 0

    def add_ledgers(self, *, only_ended: bool = False) -> set[str]:
        """Returns the names of the files that it met."""
        running = {pid for pid, _ in self._running}
        ended = {pid for pid, _ in self._by_key} - running
        files = [(site, name) for site in self._sites.values() for name in site.area_names(LEDGER_SUFFIX)]
        files = [(site, name) for site, name in files if not only_ended or pid_of_area(name) in ended]
        batch, size = list[Ledger](), 0
        for _, of_pid in groupby(
            sorted(files, key=lambda file: pid_of_area(file[1])), lambda file: pid_of_area(file[1])
        ):
            batch += (ledgers := _with_execs([ledger for file in of_pid for ledger in self._copy(*file)]))
            size += sum(len(ledger.rows) for ledger in ledgers)
            if size > _BYTES_IN_BATCH:
                self._decode(batch)
                batch, size = [], 0
        self._decode(batch)
        return {f"{site.uid}/{name}" for site, name in files}

    def by_site(self) -> dict[int, Totals]:
        return {uid: self._added_up(parts) for uid, parts in self._parts.items()}

    def total(self) -> tuple[Totals, int]:
        """With the tick of the peak. Each site has a peak of its own, and its growth says what it held at other times.

        So the session's peak is the highest sum at any site's peak or at a point of growth.
        """
        parts = [(uid, part) for uid, of_site in self._parts.items() for part in of_site if len(part.stacks)]
        moments: list[tuple[int | None, int]] = [(uid, self._peaks[uid].peak_ticks) for uid in dict(parts)]
        if len(moments) > 1:
            ticks = {-(-tick // self._spacing) * self._spacing for _, part in parts for tick in set(part.tick.tolist())}
            moments += [(None, tick) for tick in sorted(ticks)]

        def at(moment: tuple[int | None, int]) -> list[Totals]:
            return [part if uid == moment[0] else part.with_peak_at(moment[1]) for uid, part in parts]

        def held(moment: tuple[int | None, int]) -> int:
            return sum(int(part.stacks.metrics["peak_bytes"].sum()) for part in at(moment))

        peak = max(moments, key=held, default=(None, 0))
        empty = [part for of_site in self._parts.values() for part in of_site if not len(part.stacks)]
        return self._added_up(at(peak) + empty), peak[1]

    def _added_up(self, parts: list[Totals]) -> Totals:
        return add_up(parts, self._spacing, self._running if self._definition.merge_jobs else None)

    def _copy(self, site: Site, file: str) -> Iterator[Ledger]:
        if (name := f"{site.uid}/{file}") in self._added:
            return
        try:
            if (copy := copy_ledger(site, file)) is None:
                return
            header, rows = copy
            process = self._process_of((header.pid, header.born))
            if process.is_foreign_to(site.uid) or header.site_uid not in self._sites:
                raise DamagedLedger
            if not self._builder.scope.leaves_out(*process.key, process.arguments):
                yield Ledger(name, header, rows, process)
        except (OSError, DamagedLedger):
            self.damaged += 1

    def _decode(self, batch: list[Ledger]) -> None:
        """The names are read after the ledgers, so that none is missing."""
        self._widen_spacing(batch)
        for ledger in batch:
            charge_last_pages(ledger, self._peaks[ledger.header.site_uid])
        is_sampled = bool(self._definition.heap_sample_bytes)
        for uid in {ledger.header.site_uid for ledger in batch}:
            names, parts = self._sites[uid].name_table(), self._parts[uid]
            pending = [[ledger for ledger in batch if ledger.header.site_uid == uid]]
            while pending and (some := pending.pop()):
                try:
                    totals = decode(some, names, self._peaks[uid], is_sampled=is_sampled)
                    if (largest := totals.largest_total()) > self._room:
                        raise DamagedLedger
                    self._room -= largest
                    parts.append(totals)
                except DamagedLedger:  # The halves are tried apart, until only the damaged ones are left out.
                    self.damaged += len(some) == 1
                    pending += [some[len(some) // 2 :], some[: len(some) // 2]] if len(some) > 1 else []
            if len(parts) > _PARTS_HELD:
                parts[:] = [self._added_up(parts)]

    def _widen_spacing(self, ledgers: list[Ledger]) -> None:
        """It must be a multiple of each ledger's, and leave few points while any job ran."""
        began, now = self._builder.timeline.began, self._builder.now
        ticks = [*self._span, *(tick for each in ledgers for tick in (each.header.began, each.ended_tick or now))]
        self._span = [min(max(end(ticks, default=now), began), now) for end in (min, max)] * bool(ticks)
        span = self._span[1] - self._span[0] if ticks else 0
        widest = max([span // GROWTH_POINTS, *(min(ledger.header.spacing, now - began) for ledger in ledgers), 1])
        self._spacing = max(self._spacing, 1 << (widest - 1).bit_length())

    def _process_of(self, key: JobKey) -> ProcessEntry:
        if key not in self._by_key:
            self._by_key[key] = ProcessEntry(*key, self._builder.now, names=["?"], uid=os.geteuid())
            self._builder.processes.append(self._by_key[key])
        return self._by_key[key]


def _with_execs(ledgers: list[Ledger]) -> list[Ledger]:
    """Notes which of one pid's programs have been replaced. An exec that no agent saw shows by the next ledger."""
    for ledger in ledgers:
        beginnings = (other.header.began for other in ledgers if other.process is ledger.process)
        later = (tick for tick in (*ledger.process.exec_ticks, *beginnings) if tick > ledger.header.began)
        ledger.replaced_tick = min(later, default=None)
    return ledgers
