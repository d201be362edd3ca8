"""Which times of a real program are estimates."""

import sys

import pytest

from tests.command import PROGRAMS


@pytest.mark.parametrize("definition", ["CALLTREE", "MYSTATS"])
def test_tiny_calls_are_estimates_and_long_ones_are_measured(pex, definition):
    outcome = pex.collect(sys.executable, PROGRAMS / "tiny_calls.py", definition=definition)
    tiny, caller, long = (outcome[name] for name in ("add", "through_calls", "inline"))
    assert tiny["inline_estimated"] and caller["cum_estimated"]
    assert not (long["inline_estimated"] or long["cum_estimated"])
    assert max(tiny["inline_margin_us"], caller["inline_margin_us"]) < caller["cum_margin_us"]
    assert caller["cum_margin_us"] <= outcome.header["cpu_margin_us"] < outcome.header["overhead_removed_us"]
