"""Finds allocation wrappers: the program's functions that only allocate what their callers ask for.

A function is one if it has an allocator's name, or if it behaves as one: it allocates in a few places and calls nothing
else that allocates, it makes about one block for each call, and the size of that block depends on who called it.
"""

import numpy as np

from pex.analysis.naming.own_code import symbols_where
from pex.analysis.samples.locations import symbols_of
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, sum_by
from pex.model.forest import nearest, nearest_above, over_subtrees
from pex.model.heap import Heap
from pex.model.symbol import Symbol
from pex.runtimes.language import AllocatorName
from pex.runtimes.languages import language_of

_MOST_LAYERS = 8
_MOST_PLACES = 3
"""A wrapper may allocate, resize and retry."""
_MOST_BLOCKS_PER_CALL = 2
_SIZE_RATIO = 1.5
"""Two callers whose mean sizes are this far apart have chosen them."""
_MANY_CALLERS = 4
"""With fewer callers than this, a wrapper must also be short."""
_SHORT_LINES, _SHORT_BYTES = 15, 256


def wrapper_rows(collection: Collection, heap: Heap, is_own: Mask) -> Mask:
    """Those of the program's rows that are a wrapper's. Each layer that is found uncovers the one above it."""
    symbols, stacks = collection.symbols, heap.stacks
    symbol = symbols_of(heap)[stacks.location]
    may_wrap = symbols_where(symbols, lambda each: language_of(each.kind).has_allocation_wrappers)
    if not (is_own & may_wrap[symbol]).any():
        return np.zeros(len(stacks), bool)
    name = np.array([language_of(each.kind).allocator_name(each) for each in symbols], np.int64)
    is_helper = (symbols_where(symbols, is_unnamed) | (name == AllocatorName.POSSIBLE))[symbol]
    named = nearest(stacks.parent, ~is_helper)
    found: Mask = is_own & (named != NONE) & (name[symbol[named]] == AllocatorName.CERTAIN)
    program = np.unique([each.program for each in symbols], return_inverse=True)[1][symbol]
    is_interface = (stacks.parent != NONE) & (program != program[stacks.parent])
    found |= is_own & is_interface & (name[symbol] == AllocatorName.POSSIBLE)
    behaviour = _Behaviour(collection, heap, is_own, name)
    for _ in range(_MOST_LAYERS):
        if not (layer := behaviour.wrappers(is_own & ~found, may_wrap)):
            break
        found |= is_own & np.isin(symbol, layer)
    return found


def is_unnamed(symbol: Symbol) -> bool:
    return language_of(symbol.kind).is_unnamed(symbol.procedure)


class _Behaviour:
    def __init__(self, collection: Collection, heap: Heap, is_own: Mask, name: Column) -> None:
        stacks, count = heap.stacks, len(collection.symbols)
        self._stacks, self._name, self._symbol = stacks, name, symbols_of(heap)[stacks.location]
        self._caller = nearest_above(stacks.parent, is_own)
        self._all_blocks = over_subtrees(stacks.parent, stacks["allocations"])
        tables = () if heap.sample_bytes or collection.lost else (collection.tree, collection.procedures)
        self._calls = sum((sum_by(t.location, t["calls"], count) for t in tables), np.zeros(count, np.int64))
        self._is_short = name == AllocatorName.POSSIBLE
        self._is_short |= not heap.extents
        for extent in heap.extents:
            if extent.symbol is not None and extent.first_line and extent.last_line:
                self._is_short[extent.symbol] |= extent.last_line - extent.first_line < _SHORT_LINES
            elif extent.symbol is not None and extent.address_from is not None and extent.address_to:
                self._is_short[extent.symbol] |= extent.address_to - extent.address_from < _SHORT_BYTES
        places: dict[tuple[int, int | None], int] = {}
        of_location = [places.setdefault((at.symbol, at.line or at.address), len(places)) for at in heap.locations]
        self._place = np.array(of_location, np.int64)[stacks.location]

    def wrappers(self, can_pay: Mask, may_wrap: Mask) -> list[int]:
        """Those that behave as wrappers among the symbols of the innermost rows that `can_pay`."""
        stacks, symbol, count = self._stacks, self._symbol, len(self._name)
        payer = nearest(stacks.parent, can_pay)
        blocks, size = (sum_by(payer, stacks[name], len(stacks) + 1)[:-1] for name in ("allocations", "bytes"))
        paid = sum_by(symbol, blocks, count)
        is_leaf = sum_by(symbol, self._all_blocks * can_pay, count) == paid
        is_one_per_call = (self._calls == 0) | (paid <= _MOST_BLOCKS_PER_CALL * self._calls)
        rows = np.flatnonzero((may_wrap & is_leaf & is_one_per_call)[symbol] & (blocks > 0))
        caller, of_caller = self._caller[rows], np.append(symbol, NONE)
        further, call = of_caller[np.append(self._caller, NONE)[caller]], np.append(self._place, NONE)[caller]
        columns = (symbol[rows], self._place[rows], call, of_caller[caller], further)
        uses = np.column_stack((*columns, blocks[rows], size[rows]))[np.argsort(symbol[rows], kind="stable")]
        by_symbol = np.split(uses, np.flatnonzero(np.diff(uses[:, 0])) + 1)
        return [int(each[0, 0]) for each in by_symbol if len(each) > 1 and self._serves_callers(each)]

    def _serves_callers(self, uses: Column) -> bool:
        """`uses` has a row for each path to one symbol: that, the place, the place of the call, the caller, its
        caller, blocks and bytes."""
        symbol, (place, call, caller, further, blocks, size) = uses[0, 0], uses.T[1:]
        if len(places := np.unique(place)) > _MOST_PLACES:
            return False
        if self._name[symbol] == AllocatorName.POSSIBLE and len(np.unique(call)) > 1:
            return True
        if len(np.unique(caller)) == 1:  # It may be the inner half of a wrapper.
            caller = further
        callers, caller = np.unique(caller, return_inverse=True)
        if len(callers) < (2 if self._is_short[symbol] else _MANY_CALLERS):
            return False
        for each in places:
            counts, sizes = (sum_by(caller, column * (place == each), len(callers)) for column in (blocks, size))
            means = sizes[counts > 0] / counts[counts > 0]
            if means.max() >= _SIZE_RATIO * max(1, means.min()):
                return True
        return False
