"""The heap comes back as it was written, and one that breaks the model's rules is refused."""

from dataclasses import replace

import pytest

from pex.model.errors import PexError
from pex.model.heap import Heap
from tests.analysis.heaps import held, with_heap
from tests.records.examples import column, plain


def sampled():
    made = with_heap(
        held("main@1 load@3", 2**40, left=7, live=(0, 2**40, 7), bytes_variance=2**35),
        held("main@2", 9, live=(9, 9, 0)),
        sample_bytes=4096,
    )
    made.heap.peak_ns = 10**9
    return made


def test_every_field_comes_back(file):
    assert plain(file.round_trip(sampled()).heap) == plain(sampled().heap)
    assert plain(file.round_trip(replace(sampled(), heap=Heap())).heap) == plain(Heap())


@pytest.mark.parametrize(
    ("member", "values", "complaint"),
    [
        ("time_ns", (5, 4, 6), "growth points' intervals"),
        ("stack", (0, 0, 0, 99), "growth's stacks"),
        ("point", (0, 0, 0, 3), "growth's points"),
        ("change", (2**62, -(2**62), 2**62, 1), "growth figures add up"),
    ],
)
def test_growth_that_leads_nowhere_is_refused(file, member, values, complaint):
    made = sampled()
    setattr(made.heap.growth, member, column(*values))
    with pytest.raises(PexError, match=complaint):
        file.bytes_of(made)
