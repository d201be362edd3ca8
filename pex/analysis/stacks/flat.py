"""The flat report: a row for each job, thread or piece of code."""

import numpy as np

from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.analysis.stacks.totals import Totals
from pex.model.columns import NONE, Column, Mask, group_ids
from pex.model.stacks import StackTable
from pex.model.words import plural


def flat_rows(selection: StackSelection, *, cumulative: bool = True, by_labels: bool = False) -> Grouped:
    """With `by_labels`, the labels of `stacks` keep rows apart too, and these have only their own figures."""
    key, pathless_key = (code_keys(selection, table, selection.code, selection.selected) for table in selection.tables)
    totals = _by_labels(selection, key) if by_labels else selection.add_up(key, pathless_key, cumulative=cumulative)
    code = totals.key // len(selection.owners.entries)
    return rows_by_code(selection, totals.take(selection.listed("flat", totals, code)))


def _by_labels(selection: StackSelection, key: Column) -> Totals:
    labels, group = selection.stacks.labels, np.zeros_like(key)
    for column in (key, *labels.values()):
        group, first = group_ids(group, np.unique(column, return_inverse=True)[1])
    totals = selection.own_sums(group, len(first))
    totals.key, totals.labels = key[first], {name: column[first] for name, column in labels.items()}
    return totals.take(np.flatnonzero(totals.key != NONE))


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
