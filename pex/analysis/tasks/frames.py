"""Which frames of a call tree are in a task, and which of those are the program's own."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.stacks.totals import real_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import along_paths, over_subtrees
from pex.model.metrics import AWAIT, STARTS_TASK
from pex.model.symbol import SymbolKind
from pex.runtimes.language import Origin
from pex.runtimes.languages import is_import_frame, language_of


def origins(collection: Collection) -> Column:
    return np.array([language_of(symbol.kind).origin(symbol) for symbol in collection.symbols], np.int64)


def module_bodies(collection: Collection) -> Mask:
    symbols = collection.symbols
    return np.array([each.procedure in language_of(each.kind).module_bodies for each in symbols], bool)


def own_symbols(collection: Collection, awaiting: Column) -> Mask:
    """The program's functions. `awaiting` has the symbols that awaited: an installed program shows among those."""
    origin = origins(collection)
    best = origin[awaiting[~module_bodies(collection)[awaiting]]].min(initial=Origin.SCHEDULER)
    return origin <= (best if best == Origin.PACKAGE else Origin.PROGRAM)


@dataclass(frozen=True)
class TaskFrames:
    """Each member has an entry for each row of the collection's tree."""

    parent: Column
    """NONE for the first frame of a task, too."""
    awaited: Column
    """The cumulative await time."""
    is_own: Mask
    """Whether it is one of the program's functions, or a request."""
    in_task: Mask
    """Whether other tasks had to wait while it ran. Imports are left out."""

    @classmethod
    def of(cls, collection: Collection) -> "TaskFrames":
        tree, symbols = collection.tree, collection.symbols
        starts = tree.labels.get(STARTS_TASK.name, np.zeros_like(tree.parent)) > 0
        parent = np.where(starts, NONE, tree.parent)
        awaited = over_subtrees(parent, tree[AWAIT.name])
        is_request = np.array([symbol.kind is SymbolKind.REQUEST for symbol in symbols], bool)
        is_own = own_symbols(collection, tree.location[awaited > 0]) | is_request
        is_import = np.array([is_import_frame(symbol) for symbol in symbols], bool)
        begins = starts | ((awaited > 0) & ~module_bodies(collection)[tree.location])
        in_task, in_import = (
            along_paths(parent, flagged.astype(np.int64)) > 0 for flagged in (begins, is_import[tree.location])
        )
        in_task &= ~in_import & real_symbols(collection)[tree.location]
        return cls(parent, awaited, is_own[tree.location], in_task)
