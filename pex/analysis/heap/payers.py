"""Which frame of its path an allocation is charged to."""

import numpy as np

from pex.analysis.events.selection import is_runtime
from pex.analysis.heap.wrappers import is_unnamed, wrapper_rows
from pex.analysis.naming.own_code import origins, symbols_where
from pex.analysis.samples.locations import in_application, in_system, symbols_of
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, nearest_above, over_subtrees
from pex.model.heap import Heap
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.language import Origin
from pex.runtimes.languages import is_engine, language_of


def requesters(collection: Collection, heap: Heap) -> Column:
    """For each row, the innermost one on its path that is no runtime library's nor inlined from one, or else itself."""
    is_in_runtime = symbols_where(collection.symbols, is_runtime)[symbols_of(heap)[heap.stacks.location]]
    is_in_runtime |= heap.rows_where(lambda location: location.is_inlined and location.is_system)
    row = nearest(heap.stacks.parent, ~is_in_runtime)
    return np.where(row == NONE, np.arange(len(row)), row)


def own_code(collection: Collection, heap: Heap, wanted: Mask) -> Column:
    """For each row, the innermost one on its path that is the program's own and no wrapper, or a `wanted` location.

    Where a path has none, the program is taken to be the first installed package on it. A function with no
    name leaves its allocations to a library's that has one, as a stripped launcher does to its interpreter.
    """
    stacks, symbols = heap.stacks, collection.symbols
    symbol = symbols_of(heap)[stacks.location]
    program = np.unique([each.program for each in symbols], return_inverse=True)[1][symbol]
    is_own = in_application(collection, heap)[stacks.location] & ~symbols_where(symbols, _is_generated)[symbol]
    # Code with no lines is a library to another program's code that has them, as a server is to its plug-in.
    with_line = nearest(stacks.parent, is_own & heap.rows_where(lambda location: location.line))
    is_own &= (with_line == NONE) | (program[with_line] == program)
    row = nearest(stacks.parent, (is_own & ~wrapper_rows(collection, heap, is_own)) | wanted[stacks.location])
    is_nameless = symbols_where(symbols, is_unnamed)[symbol]
    if (gives_way := np.append(is_nameless & ~wanted[stacks.location], False)[row]).any():
        in_library = ~is_own & ~symbols_where(symbols, is_runtime)[symbol]
        named = nearest(stacks.parent, in_library & ~is_nameless & ~wrapper_rows(collection, heap, in_library))
        row = np.where(gives_way, np.maximum(row, named), row)
    in_package = (origins(collection) == Origin.PACKAGE)[symbol]
    first = nearest(stacks.parent, in_package & (nearest_above(stacks.parent, in_package) == NONE))
    packaged = nearest(stacks.parent, in_package & (program == program[first]))
    return np.where(row != NONE, row, np.where(packaged != NONE, packaged, requesters(collection, heap)))


def outside_the_program(collection: Collection, heap: Heap, wanted: Mask) -> Mask:
    """The rows that have only an engine's and the C library's frames above and below them, and none that is `wanted`.

    They are such work as compiling the script or starting a thread.
    """
    stacks = heap.stacks
    is_runtimes = symbols_where(collection.symbols, _is_runtimes)[symbols_of(heap)] & in_system(collection, heap)
    is_other = (~is_runtimes | wanted)[stacks.location]
    return np.asarray((nearest(stacks.parent, is_other) == NONE) & (over_subtrees(stacks.parent, is_other * 1) == 0))


def _is_runtimes(symbol: Symbol) -> bool:
    return symbol.kind is SymbolKind.NATIVE and (is_engine(symbol.program) or is_runtime(symbol))


def _is_generated(symbol: Symbol) -> bool:
    """Whether an installer or the language's library wrote it, though it lies outside their folders."""
    language = language_of(symbol.kind)
    return language.is_entry_script(symbol) or (language.is_interpreted and language.origin(symbol) > Origin.PROGRAM)
