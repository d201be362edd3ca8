"""From the words of some blocks to events, still in ticks and with no stacks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.pool import (
    ADDRESS_BITS,
    BLOCK_WORDS,
    CELL_BITS,
    CELL_SHIFT,
    FLAG_SHIFT,
    GAP_BITS,
    KIND_SHIFT,
    SLOT_BITS,
    SLOT_SHIFT,
    BlockOrigin,
    MetaKind,
)
from pex.model.columns import NONE, Column, Mask
from pex.model.events.batch import EventColumns
from pex.model.events.kinds import EventKind
from pex.process.untrusted import text

_HEAD = np.int64(-(2**63))


@dataclass
class RawEvents(EventColumns):
    """Events on the session's clock, with the agent's marks among them."""

    tick: Column
    ticks_taken: Column
    is_unpaired: Mask
    """An exit from a call whose entry was not seen."""
    is_from_kernel: Mask
    """The kernel event reader wrote it, and did not know its stack."""


@dataclass
class Written:
    events: RawEvents
    cell: Column
    """Each event's stack in its job's data area. A sample's is a node of the sampler's store."""
    block: Column
    """The index of each event's block among those given."""
    folded: Column
    """The events whose cells are tallies, and for each the path above it and its stack's height."""
    anchor: Column
    height: Column


def read_words(blocks: NDArray[Any], objects: dict[str, int]) -> Written:
    """Texts are numbered in `objects`."""
    headers = blocks["header"]
    lengths = np.minimum(headers["words"], BLOCK_WORDS).astype(np.int64)
    blocks["words"][:, 0] |= _HEAD
    words = blocks["words"][np.arange(BLOCK_WORDS) < lengths[:, None]]
    at = np.flatnonzero(words < 0)
    heads, size = words[at], np.diff(at, append=len(words)) - 1
    first = np.searchsorted(at, np.cumsum(lengths) - lengths)
    block = np.repeat(np.arange(len(blocks)), np.diff(first, append=len(at)))
    kind, cell = heads >> KIND_SHIFT & 63, heads >> CELL_SHIFT & (1 << CELL_BITS) - 1

    gap = heads & (1 << GAP_BITS) - 1
    long_gaps = np.flatnonzero((kind == MetaKind.META_TIME) & (size == 1))
    gap[long_gaps] = words[at[long_gaps] + 1]
    elapsed = np.append(0, np.cumsum(gap))
    time = elapsed[1:] + (headers["began"].astype(np.int64) - elapsed[first])[block]

    is_kernels = headers["origin"] == BlockOrigin.FROM_KERNEL
    is_unpaired = heads & 1 << FLAG_SHIFT != 0
    records = RawEvents.of(len(at), tick=time, kind=kind, is_unpaired=is_unpaired, is_from_kernel=is_kernels[block])
    _add_figures(records, words, at, size)
    if (kind == MetaKind.META_TEXT).any():
        records.object = _objects(words, at, size, kind, objects)

    is_event = (kind >= min(EventKind)) & (kind <= max(EventKind)) & (kind != EventKind.LOST) | (
        kind == MetaKind.META_MARK
    )
    folds = np.flatnonzero((kind[:-1] == MetaKind.META_FOLD) & (size[:-1] == 1) & is_event[1:])
    anchor, height = cell[folds], np.minimum(words[at[folds] + 1], 2**31)
    if is_event.all():
        return Written(records, cell, block, folds, anchor, height)
    kept = np.flatnonzero(is_event)
    return Written(records.take(kept), cell[kept], block[kept], np.searchsorted(kept, folds + 1), anchor, height)


def _add_figures(records: RawEvents, words: Column, at: Column, size: Column) -> None:
    short, long = np.flatnonzero(size == 1), np.flatnonzero(size == 4)
    word = words[at[short] + 1]
    address = word & (1 << ADDRESS_BITS) - 1
    records.address[short] = np.where(address, address, NONE)
    records.bytes[short] = (word >> ADDRESS_BITS) - 1
    address = words[at[long] + 1]
    records.address[long] = np.where(address, address, NONE)
    for index, column in enumerate((records.bytes, records.ticks_taken, records.value), 2):
        column[long] = words[at[long] + index] - 1
    records.tick[long] -= np.maximum(records.ticks_taken[long], 0)


def _objects(words: Column, at: Column, size: Column, kind: Column, objects: dict[str, int]) -> Column:
    """A block defines each slot before it uses it, so the latest definition is the right one."""
    slot = words[at] >> SLOT_SHIFT & (1 << SLOT_BITS) - 1
    texts = np.flatnonzero(kind == MetaKind.META_TEXT)
    raw, numbers = words.data.cast("B"), dict[bytes, int]()
    defined = np.empty(len(texts), np.int64)
    for index, (start, count) in enumerate(zip(at[texts].tolist(), size[texts].tolist(), strict=True)):
        spaced = bytes(raw[8 * (start + 1) : 8 * (start + 1 + count)])
        if spaced not in numbers:
            numbers[spaced] = objects.setdefault(text(spaced.replace(b"\0", b"")), len(objects))
        defined[index] = numbers[spaced]
    found = np.full(len(at), NONE)
    for each in np.unique(slot[texts]).tolist():
        users, own = np.flatnonzero(slot == each), slot[texts] == each
        found[users] = np.append(NONE, defined[own])[np.searchsorted(texts[own], users, side="right")]
    return found
