"""The callers report: a row for each piece of code and each of its callers."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.code import FOLDED, IMPORT_FRAMES, NO_CODE
from pex.analysis.query.query import Query
from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.model.columns import NONE, Column
from pex.model.stacks import StackTable


def with_level(query: Query) -> Query:
    """The callers report is always of code, even if --by names only an owner."""
    return replace(query, by=(*query.by, query.level or "procedure"))


def caller_rows(selection: StackSelection) -> Grouped:
    """On a flat collection, as --forbid may ask for, every caller is absent."""
    (stacks, pathless), code_of, owners = selection.tables, selection.code, selection.owners
    shape = (len(owners.entries), *[int(code_of.max(initial=FOLDED)) + 1] * 2)
    wanted = selection.selected & (code_of != IMPORT_FRAMES)

    def keys(table: StackTable, caller: Column) -> Column:
        key = np.ravel_multi_index((owners.of_thread[table.thread], code_of[table.location], caller), shape)
        return np.where(wanted[table.location], key, NONE)

    known = np.append(code_of[stacks.location], NO_CODE)[stacks.parent]
    unknown = np.full(len(pathless), FOLDED if selection.collection.hierarchical else NO_CODE)
    totals = selection.add_up(keys(stacks, known), keys(pathless, unknown))
    owner, code, caller = np.unravel_index(totals.key, shape)
    rows = selection.listed("callers", totals, code)
    return Grouped("callers", "Callers", "pair", totals.take(rows), code[rows], owner[rows], caller[rows])
