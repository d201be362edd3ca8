"""A trace comes back from its file as it was."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.events.packs import FIGURES, packed
from pex.model.events.trace import Trace
from pex.model.stacks import StackTable
from pex.records.reader import read_collection
from pex.records.writer import write_collection
from tests.analysis.profiles import profiled

EDGES = [NONE, 0, 1, 2**16 - 1, 2**16, 2**32 - 1, 2**32, 2**63 - 1]


def made_up(seed, count):
    random = np.random.default_rng(seed)
    figures = {name: random.choice(EDGES[: random.integers(1, 9)], count) for name in FIGURES[2:]}
    gaps = random.choice(EDGES[1:7], count)
    figures |= {"time_ns": gaps.cumsum(), "stack": 0, "object": random.integers(NONE, 2, count)}
    return Events.of(count, kind=random.choice(list(EventKind), count), **figures)


def holding(events):
    stacks = StackTable(*np.array([[0], [0], [NONE]]), labels={"height": np.array([1]), "is_last": np.array([1])})
    trace = Trace([EventKind.CALL], True, stacks, ["/tmp/\udcff", "tcp [::1]:80"], list(packed(events)))
    return replace(profiled(), type="*TRACE", trace=trace)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 2, 5000, 40_000]))
def test_round_trip(tmp_path_factory, seed, count):
    events, path = made_up(seed, count), tmp_path_factory.getbasetemp() / "trace.pex"
    write_collection(holding(events), path, replace=True)
    trace = read_collection(path).trace
    assert (trace.kinds, trace.wraps, trace.objects) == ([EventKind.CALL], True, ["/tmp/\udcff", "tcp [::1]:80"])
    for batches in (list(trace.batches()), list(trace.batches_from_end())[::-1]):
        again = Events.joined(batches)
        assert all(np.array_equal(getattr(again, name), getattr(events, name)) for name in vars(events))


def test_a_cut_file_keeps_its_first_events(tmp_path):
    events, path = made_up(1, 20_000), tmp_path / "cut.pex"
    write_collection(holding(events), path, replace=False)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    collection = read_collection(path)
    times = Events.joined(list(collection.trace.batches())).time_ns
    assert 5000 < len(times) < 15_000
    assert np.array_equal(times, events.time_ns[: len(times)])
    assert not collection.intact


@pytest.mark.parametrize("wrong", [{"stack": 1}, {"stack": NONE}, {"stack": 0, "object": 2}])
def test_events_that_point_nowhere_are_refused(tmp_path, wrong):
    write_collection(holding(Events.of(1, kind=1, time_ns=0, **wrong)), tmp_path / "wrong.pex", replace=False)
    with pytest.raises(PexError, match="events are not valid"):
        list(read_collection(tmp_path / "wrong.pex").trace.batches())
