"""The gate on a program whose calls are so short that the hooks' cost is several times their own time."""

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from tests.analysis.build import call, collection, native

HOOK_NS = 50


def judged(cpu, calls, hook_ns=HOOK_NS):
    """Against a base with ten million calls in 200 ms."""
    base, new = (
        collection(call(native("step"), cpu=ms, calls=count), overhead_removed_ns=count * hook_ns)
        for ms, count in ((200, 10**7), (cpu, round(calls * 10**7)))
    )
    return compare(base, new, Query(), None, Gate(10))


def test_more_calls_confirm_a_rise_that_is_within_noise():
    found = judged(cpu=230, calls=1.2)
    assert found.total.failed and not found.total.is_noise


def test_more_calls_do_not_pass_where_their_time_is_lost_in_noise():
    found = judged(cpu=190, calls=1.3)
    assert found.failed and not found.regressed
    assert "30% more work" in found.defects[0]


@pytest.mark.parametrize(("cpu", "hook_ns"), [(60, HOOK_NS), (200, 1)])
def test_more_calls_pass_where_their_time_shows_that_they_cost_no_more(cpu, hook_ns):
    assert not judged(cpu, 1.3, hook_ns).failed


@pytest.mark.parametrize("cpu", [200, 260])
def test_a_pass_says_how_large_a_rise_it_can_hide(cpu):
    found = judged(cpu, 1)
    assert not found.failed
    assert "cannot show a rise in the total of less than 33%. The calls are too short" in found.warnings[-1]


def test_a_fine_comparison_has_no_such_warning():
    assert not any("cannot show" in warning for warning in judged(200, 1, hook_ns=1).warnings)
