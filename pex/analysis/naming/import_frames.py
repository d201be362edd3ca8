"""Folding the import frames of a call tree, which stand between a program's modules."""

import numpy as np

from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, of_parent
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.languages import is_importer


def fold_import_frames(
    parent: Column, symbol: Column, symbols: list[Symbol], import_frames: Mask, keep: Mask
) -> tuple[Column, Mask]:
    """Returns new parents, and the rows that are import frames. These become siblings, for a merge to make one row of.

    A program's own imports stay below that row, which so gives their whole cost. A module that an imported module
    imports, and the program that a launcher runs, move up to stand directly below the code that asked for them.
    `import_frames` flags symbols; `keep` flags those C functions that must not be folded with their callers.
    """
    builtin = np.array([each.kind is SymbolKind.BUILTIN for each in symbols], bool) & ~keep
    importer = np.array([is_importer(each) for each in symbols], bool)
    managed_frame = nearest(parent, ~builtin[symbol])
    acting_as = np.where(managed_frame == NONE, symbol, symbol[managed_frame])
    folded = import_frames[acting_as]
    importing = folded & importer[acting_as]
    asker = nearest(parent, ~folded)
    within_import = np.append(nearest(parent, importing) != NONE, False)
    stays = ~folded & of_parent(parent, importing) & ~within_import[asker[parent]]
    return np.where(stays | (parent == NONE), parent, asker[parent]), folded
