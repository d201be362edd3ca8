"""The operations that had not ended when a pool was read, and who held the locks that they were waiting for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pex.abi.pool import BlockHeader, BlockOrigin
from pex.collectors.events.decode import RawEvents
from pex.collectors.events.pool import Pool
from pex.collectors.events.sources import Sources
from pex.collectors.events.stacks import Source, StackMaker
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.events.kinds import EventKind
from pex.process.untrusted import text

_OPERATIONS = frozenset(EventKind) - {EventKind.LOST, EventKind.SIGNAL, EventKind.HOLD}


def unfinished(
    collection: Collection, pool: Pool, source: Column, sources: Sources, stacks: StackMaker, objects: dict[str, int]
) -> Iterator[RawEvents]:
    headers, reader = pool.blocks["header"], _Reader(collection, sources, stacks, objects)
    is_open = headers["pending"]["kind"].any(axis=1) | headers["holds"]["address"].any(axis=1)
    blocks_of_thread = Counter[int]()
    if headers["wait"]["was_found"].any():
        written = source[(source != NONE) & (headers["origin"] == BlockOrigin.FROM_AGENT)]
        blocks_of_thread.update(sources.all[number].thread for number in written.tolist())
    for block in np.flatnonzero(is_open & (source != NONE)).tolist():
        header, own = pool.block_header(block), sources.all[source[block]]
        if not header.wait.was_found:
            yield from reader.events(header, own, [each.cell for each in header.pending])
        elif blocks_of_thread[own.thread] == 1 and (cell := _where_found(header, own)) is not None:
            yield from reader.events(header, own, [0, cell])


def _where_found(header: BlockHeader, source: Source) -> int | None:
    """The cell of a thread that was waiting as the agent came. None if it has called or returned since."""
    paths = source.paths
    record = next((each for each in paths.area.threads if each.tid == header.tid), None) if paths else None
    if not paths or not record:
        return 0
    return record.current if paths.is_only_leaf(record.current) else None


@dataclass
class _Reader:
    collection: Collection
    sources: Sources
    stacks: StackMaker
    objects: dict[str, int]

    def events(self, header: BlockHeader, source: Source, cells: list[int]) -> Iterator[RawEvents]:
        for hold in header.holds:
            if hold.address:
                yield self._event(EventKind.HOLD, hold.since, self.stacks.of_cell(source, hold.cell), hold.address, "")
        for is_wait, (pending, cell) in enumerate(zip(header.pending, cells, strict=True)):
            if pending.kind not in _OPERATIONS:
                continue
            stack, address, name = self.stacks.of_cell(source, cell), pending.subject.address, text(pending.object)
            yield self._event(pending.kind, pending.since, stack, address, name)
            if is_wait:
                self.stacks.note_lines(stack, header.wait.lines)
            if is_wait and header.wait.holder_tid > 0:
                yield self._event(EventKind.HOLD, pending.since, self._holder(header, source), address, name)

    def _holder(self, header: BlockHeader, waiter: Source) -> int:
        job = self.collection.threads[waiter.thread].job
        thread = self.sources.thread(job, header.wait.holder_tid, self.collection.jobs[job].name)
        return self.stacks.of_cell(self.sources.all[self.sources.number(thread, waiter.paths)], header.wait.holder_cell)

    def _event(self, kind: int, since: int, stack: int, address: int, name: str) -> RawEvents:
        number = self.objects.setdefault(name, len(self.objects)) if name else NONE
        return RawEvents.of(
            1, kind=kind, tick=min(since, 2**62), stack=stack, address=address % 2**63 or NONE, object=number
        )
