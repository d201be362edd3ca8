"""Which frames of a call tree are in a task, and which of those are the program's own."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.naming.own_code import in_imports, module_bodies, named, own_symbols
from pex.analysis.stacks.requests import request_symbols
from pex.analysis.stacks.totals import real_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, of_parent, over_subtrees
from pex.model.metrics import AWAIT, STARTS_TASK
from pex.model.stacks import StackTable
from pex.runtimes.languages import LANGUAGES


def task_starts(table: StackTable) -> Mask:
    return table.labels.get(STARTS_TASK.name, np.zeros_like(table.parent)) > 0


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
        starts = task_starts(tree)
        parent = np.where(starts, NONE, tree.parent)
        awaited = over_subtrees(parent, tree[AWAIT.name])
        is_own = own_symbols(collection, tree.location[awaited > 0]) | request_symbols(symbols)
        begins = starts | ((awaited > 0) & ~module_bodies(collection)[tree.location])
        runners = [name for language in LANGUAGES for name in language.callback_runners]
        begins |= of_parent(tree.parent, named(symbols, runners)[tree.location])
        in_task = (nearest(parent, begins) != NONE) & ~in_imports(collection, parent)
        in_task &= real_symbols(collection)[tree.location]
        in_task &= np.isin(tree.thread, tree.thread[awaited > 0])  # A pool's job holds up no task.
        return cls(parent, awaited, is_own[tree.location], in_task)
