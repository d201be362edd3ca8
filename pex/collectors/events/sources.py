"""The sources of a pool's blocks: the collection's threads, and the data areas that their cells point into."""

import os
from contextlib import suppress

import numpy as np

from pex.abi.pool import BlockHeader, BlockOrigin
from pex.collectors.builder import CollectionBuilder
from pex.collectors.calls.area import Areas, DamagedArea, copy_running_area
from pex.collectors.events.pool import Pool, area_name
from pex.collectors.events.stacks import Paths, Source
from pex.model.columns import NONE, Column
from pex.model.job import Thread
from pex.model.numbering import Numbering
from pex.process.untrusted import text
from pex.session.name_table import NameTable
from pex.session.selection_rules import selects_thread
from pex.session.site import Site

_SAMPLERS_THREAD = "pex sampler"
"""In a `pex.collect` block the sampler is in the job, and the agent sees it start threads."""


class Sources:
    def __init__(self, builder: CollectionBuilder, kernel_jobs: dict[int, int], sites: list[Site]) -> None:
        """`kernel_jobs` leads from the kernel event reader's jobs to the collection's. Missing threads are added."""
        self._collection, self._patterns = builder.collection, builder.session.definition.threads
        self._processes = list(builder.jobs)
        self.jobs = {process.key: number for process, number in builder.jobs.items()}
        self._outside = {int(BlockOrigin.FROM_KERNEL): kernel_jobs, BlockOrigin.FROM_SAMPLER: builder.sampled_jobs}
        self._threads = {
            (each.job, each.name if each.tid is None else each.tid): number
            for number, each in enumerate(builder.collection.threads)
        }
        self._paths: dict[str, Paths | None] = {}
        self._sites, self._names = sites, {site.uid: site.name_table() for site in sites}
        self.all: list[Source] = []
        self._numbers = Numbering(self.all, lambda source: (source.thread, source.paths))
        self.threaded_jobs: set[int] = set()
        """The jobs whose blocks say that they have started a thread."""

    def thread(self, job: int, tid: int | None, name: str) -> int:
        """A thread with no id goes by its name."""
        if (key := (job, name if tid is None else tid)) not in self._threads:
            self._threads[key] = len(self._collection.threads)
            self._collection.threads.append(Thread(job, tid, name))
        return self._threads[key]

    def paths(self, name: str) -> Paths | None:
        """A job that has changed its user has its area in another site than its events."""
        if name not in self._paths:
            self._paths[name] = None
            for site in self._sites:
                with suppress(OSError, DamagedArea):
                    if copy := copy_running_area(site, name):
                        self._paths[name] = Paths(Areas([copy], self._names.get(copy.header.site_uid, NameTable())))
                        break
        return self._paths[name]

    def number(self, thread: int, paths: Paths | None) -> int:
        return self._numbers(Source(thread, paths))

    def of_blocks(self, pool: Pool) -> Column:
        """NONE for a block that is not in use, or is of a job that the collection does not have."""
        used = np.flatnonzero(pool.field("sequence"))
        # The agent's blocks come first, as they tell which threads it has selected. A thread's latest name counts.
        used = used[np.lexsort((-pool.field("sequence")[used], pool.field("origin")[used] != BlockOrigin.FROM_AGENT))]
        names = ("pid", "born", "tid", "area", "origin", "store_job")
        keys = zip(*(pool.blocks["header"][name][used].tolist() for name in names), strict=True)
        found, numbers = dict[tuple[int, ...], int](), np.full(len(pool.blocks), NONE)
        for block, key in zip(used.tolist(), keys, strict=True):
            if key not in found:
                found[key] = self._of_block(pool, block)
            numbers[block] = found[key]
        flagged = numbers[(pool.field("has_threads") > 0) & (numbers != NONE)]
        self.threaded_jobs |= {self._collection.threads[self.all[each].thread].job for each in set(flagged.tolist())}
        return numbers

    def _of_block(self, pool: Pool, block: int) -> int:
        header = pool.block_header(block)
        if header.origin != BlockOrigin.FROM_AGENT:
            return self._from_outside(header) if pool.site.uid == os.geteuid() and header.tid >= 0 else NONE
        if (job := self.jobs.get((header.pid, header.born))) is None or header.tid <= 0:
            return NONE
        if text(header.name) == _SAMPLERS_THREAD:
            return NONE
        paths = self.paths(area_name(header.pid, header.area)) if header.area else None
        return self.number(self.thread(job, header.tid, text(header.name)), paths)

    def _from_outside(self, header: BlockHeader) -> int:
        job = self._outside.get(header.origin, {}).get(header.store_job, NONE)
        name = text(header.name)
        is_selected = header.origin == BlockOrigin.FROM_KERNEL and selects_thread(self._patterns, name)
        if job == NONE or self._processes[job].is_agents_thread(header.tid, name):
            return NONE
        if (job, header.tid) in self._threads or is_selected:
            return self.number(self.thread(job, header.tid, name), None)
        return NONE
