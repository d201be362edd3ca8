"""`maxstg` holds, and every event is either there or counted as lost."""

import pytest

from pex.model.events.kinds import EventKind
from tests.collectors.events.traced import PROGRAMS, Traced
from tests.command import wait_until

ONLY_THE_FLOOD = ["*ALL *ALL " + name for name in ("flood", "middle", "leaf")]


@pytest.fixture
def floods(built):
    return built(PROGRAMS / "floods.c")


def written(trace):
    counts = trace.trace.counts()
    return counts.get(EventKind.CALL, 0) + counts.get(EventKind.RETURN, 0)


@pytest.mark.slow
def test_fifty_million_calls_in_little_storage(traced, floods):
    rounds = 50_000_000 // 3
    trace = traced(floods, rounds, 1, compare=False, maxstg=256, pgm=ONLY_THE_FLOOD)
    assert trace.path.stat().st_size <= 256 * 1024
    assert written(trace) + trace.collection.lost == 2 * (3 * rounds + 1)
    assert [(event.event, event.procedure) for event in trace.events[:2]] == [("call", "flood"), ("call", "middle")]
    assert (trace.events[-1].event, trace.events[-1].value) == ("lost", trace.collection.lost)
    assert not trace.collection.intact
    assert any("maxstg" in warning and "*WRAP" in warning for warning in trace.collection.warnings)


def test_a_wrapped_trace_ends_at_the_crash(traced, floods):
    trace = traced(floods, 100_000, 1, "crash", status=139, maxstg=256, trcfull="*WRAP")
    assert trace.path.stat().st_size <= 256 * 1024
    assert (trace.events[0].event, trace.events[0].value) == ("lost", trace.collection.lost)
    assert {tuple(event.stack) for event in trace.of(procedure="leaf")} == {("main", "flood", "middle", "leaf")}
    assert [(event.event, event.procedure, event.object) for event in trace.events[-3:]] == [
        ("return", "flood", None),
        ("call", "crash", None),
        ("signal", "crash", "SIGSEGV"),
    ]
    assert trace.events[-3].duration_ns is None
    assert trace.last_stacks == [["main", "crash"]]


@pytest.mark.slow
@pytest.mark.parametrize("trcfull", ["*WRAP", "*STOPTRC"])
@pytest.mark.parametrize(("threads", "maxstg"), [(4, 512), (44, 400), (4, 100_000)], ids=["few", "crowded", "roomy"])
def test_threads_share_the_storage(traced, floods, trcfull, threads, maxstg):
    trace = traced(floods, 20_000, threads, compare=False, maxstg=maxstg, trcfull=trcfull, pgm=ONLY_THE_FLOOD)
    assert written(trace) + trace.collection.lost == threads * 2 * (3 * 20_000 + 1)
    assert (trace.collection.lost == 0) == (maxstg == 100_000)
    assert trace.path.stat().st_size <= min(maxstg * 1024, 12 * written(trace) + 30_000)
    times = [time for batch in trace.trace.batches() for time in batch.time_ns.tolist()]
    assert times == sorted(times)


@pytest.mark.slow
def test_a_wrapping_trace_outlasts_many_jobs(pex, puppet, floods):
    """Their call stacks would fill the storage twice over, were those of ended jobs not given back."""
    areas = pex.keep_areas_in_sight()
    puppet.start("MANY", pex.define(type="*TRACE", trcfull="*WRAP", maxstg=4000, pgm=ONLY_THE_FLOOD))
    for _ in range(8):
        puppet(f"[os.waitpid(os.posix_spawn({str(floods)!r}, 'floods 20000 1'.split(), {{}}), 0) for _ in range(20)]")
        wait_until(lambda: len(list(areas.rglob("*.area"))) < 25)
    pex("stop", "MANY", "--output", "many.pex")
    trace = Traced(pex.cwd / "many.pex")
    assert written(trace) + trace.collection.lost == 160 * 2 * (3 * 20_000 + 1)
    assert trace.stack(next(trace.trace.batches_from_end()).stack[-1]) == ["flood"]
