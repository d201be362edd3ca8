"""A job maps only the part of a trace's pool that it is writing, and ended threads give theirs back."""

import pytest

from tests.collectors.events.test_storage import written
from tests.command import PROGRAMS
from tests.sanitized import unless_sanitized

pytestmark = unless_sanitized("the runtime takes terabytes of addresses")
LEAF = ["*ALL *ALL leaf"]


@pytest.fixture
def calls(built):
    return built(PROGRAMS / "calls_in_little_room.c")


def test_jobs_write_more_than_their_ulimit_v(traced, calls):
    """The second begins far into the pool."""
    script = 'ulimit -v 20000; "$0" 1500000; "$0" 1000'
    trace = traced("sh", "-c", script, calls, compare=False, pgm=LEAF)
    assert (written(trace), trace.collection.lost, trace.collection.warnings) == (2 * 1_501_000, 0, [])
    busy_kb, brief_kb = map(int, trace.process.stdout.split())
    assert 0 < brief_kb < 32 < busy_kb <= 20000 / 64


@pytest.mark.parametrize("trcfull", ["*WRAP", "*STOPTRC"])
def test_events_with_no_addresses_are_counted_as_lost(traced, calls, trcfull):
    trace = traced(calls, 100_000, "squeezed", compare=False, pgm=LEAF, trcfull=trcfull)
    assert written(trace) + trace.collection.lost == 2 * 100_000
    assert 90_000 < trace.collection.lost < 110_000
    [warning] = trace.collection.warnings
    assert "ulimit -v" in warning


def test_ended_threads_leave_nothing_behind(traced, built):
    trace = traced(built(PROGRAMS / "many_short_threads.c"), compare=False, pgm=LEAF)
    assert (written(trace), trace.collection.lost) == (2 * 40 * 50 * 400, 0)
    sizes_kb = list(map(int, trace.process.stdout.split()))
    assert max(sizes_kb[20:]) - max(sizes_kb[:20]) < 1000  # A thousand threads' windows would take 16,000.
