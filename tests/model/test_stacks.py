"""The stack table carries every metric and label through each change of its shape."""

import numpy as np
import pytest

from pex.model.columns import NONE
from pex.model.forest import along_paths
from pex.model.stacks import StackTable, joined_stacks
from tests.records.examples import column, plain


def table(locations, parents, labels=None, **metrics):
    figures, labels = ({name: column(*values) for name, values in each.items()} for each in (metrics, labels or {}))
    return StackTable(column(*locations), np.zeros(len(locations), np.int64), column(*parents), figures, labels)


def test_equal_stacks_merge_unless_a_label_differs():
    found, new_row = table([5, 6, 6, 6], [NONE, 0, 0, 0], {"request": [0, 1, 2, 1]}, size=[1, 2, 4, 8]).merged()
    assert plain(found) == plain(table([5, 6, 6], [NONE, 0, 0], {"request": [0, 1, 2]}, size=[1, 10, 4]))
    assert new_row.tolist() == [0, 1, 2, 1]


def test_joining_keeps_the_metrics_that_all_have_and_every_label():
    first = table([5], [NONE], size=[1], rare=[9])
    second = table([5, 6], [NONE, 0], {"request": [7, 7]}, size=[2, 4])
    expected = table([5, 5, 6], [NONE, NONE, 1], {"request": [0, 7, 7]}, size=[1, 2, 4])
    assert plain(joined_stacks([first, StackTable(), second])) == plain(expected)


def test_rebuilding_moves_and_drops_figures():
    old = table([5, 6, 7], [NONE, 0, 1], {"request": [1, 2, 3]}, size=[1, 2, 4])
    found = old.rebuilt(column(1), column(9), column(NONE), target=column(NONE, 0, 0))
    assert plain(found) == plain(table([9], [NONE], {"request": [2]}, size=[6]))


@pytest.mark.parametrize("parents_come_first", [True, False])
def test_sums_along_the_paths_of_a_large_tree(parents_come_first):
    count, chance = 30_000, np.random.default_rng(1)
    parent = np.maximum(np.arange(count) - chance.integers(1, 50, count) ** 2, NONE)
    values, expected = chance.integers(0, 9, count), []
    for above, value in zip(parent.tolist(), values.tolist(), strict=True):
        expected.append(value + (0 if above == NONE else expected[above]))
    if not parents_come_first:
        parent, values, expected = (
            np.where(parent == NONE, NONE, count - 1 - parent)[::-1],
            values[::-1],
            expected[::-1],
        )
    assert along_paths(parent, values).tolist() == expected
