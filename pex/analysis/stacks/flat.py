"""The flat report: a row for each job, thread or piece of code."""

import numpy as np

from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.analysis.stacks.totals import Totals
from pex.model.columns import NONE, Column, Mask
from pex.model.stacks import StackTable
from pex.model.words import plural


def flat_rows(selection: StackSelection, *, cumulative: bool = True) -> Grouped:
    keys = (code_keys(selection, table, selection.code, selection.selected) for table in selection.tables)
    totals = selection.add_up(*keys, cumulative=cumulative)
    code = totals.key // len(selection.owners.entries)
    return rows_by_code(selection, totals.take(selection.listed("flat", totals, code)))


def code_keys(selection: StackSelection, table: StackTable, code: Column, wanted: Mask) -> Column:
    """For each row of the table, its code and owner as one number. `code` and `wanted` are by location."""
    owners = selection.owners
    key = code[table.location] * len(owners.entries) + owners.of_thread[table.thread]
    return np.where(wanted[table.location], key, NONE)


def rows_by_code(selection: StackSelection, totals: Totals) -> Grouped:
    """For totals by `code_keys`."""
    subject = str(selection.query.owner) if selection.query.by_owner_alone else selection.level
    code, owner = np.divmod(totals.key, len(selection.owners.entries))
    return Grouped("flat", plural(subject).capitalize(), subject, totals, code, owner)
