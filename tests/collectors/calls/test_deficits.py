"""Negative estimates are moved to other rows, and the sums stay."""

import numpy as np

from pex.collectors.calls.deficits import pass_up, pool_by_procedure
from pex.model.stacks import StackTable


def test_noise_cancels_among_a_procedures_paths_before_it_goes_to_callers():
    tree = StackTable(
        location=np.array([0, 1, 1, 1, 2, 2, 1]),
        thread=np.array([0, 0, 0, 0, 0, 0, 1]),
        parent=np.array([-1, 0, 0, 0, 0, 0, -1]),
        metrics={"cpu": np.array([100, 60, 20, -40, 10, -30, 50])},
    )
    pool_by_procedure(tree, np.arange(1, 7))
    pass_up(tree, np.array([0, 1, 1, 1, 1, 1, 0]))
    assert tree.metrics["cpu"].tolist() == [80, 30, 10, 0, 0, 0, 50]
