"""The path and lines of Python's allocations, held against what the interpreter says of its own frames."""

import json
import sys
from collections import Counter

import pytest

from tests.runtimes.python.heap.heaps import PROGRAMS, below, heap_paths

EVERYWHERE = PROGRAMS / "keeps_everywhere.py"


def assert_sites_are_the_interpreters(outcome):
    expected = Counter()
    for stack, size in json.loads(outcome.process.stdout):
        expected[tuple(map(tuple, stack))] += size
    assert len(expected) > 60
    found = {
        path: figures["unfreed_bytes"]
        for path, figures in heap_paths(outcome.collection).items()
        if path[-1][0] in ("allocate", "allocate_without_gil")
    }
    assert found == expected


@pytest.mark.every_python
def test_every_kind_of_frame(pex, python):
    assert_sites_are_the_interpreters(pex.collect(python, EVERYWHERE, definition="MEMORY"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"type": "*STATS", "dtaorg": "*FLAT", "heap": True},
        {"type": "*STATS", "dtaorg": "*HIER", "heap": True, "pgm": [EVERYWHERE.name]},
        {"type": "*PROFILE", "heap": True},
        {"type": "*TRACE", "trctype": ["*HEAP"]},
    ],
    ids=["flat", "left_out", "no_hooks", "trace"],
)
def test_whatever_is_hooked(pex, python, keys):
    assert_sites_are_the_interpreters(pex.collect(python, EVERYWHERE, definition=pex.define(**keys)))


def test_greenlets(pex):
    pytest.importorskip("greenlet")
    assert_sites_are_the_interpreters(pex.collect(sys.executable, EVERYWHERE, "greenlets", definition="MEMORY"))


@pytest.mark.every_python
def test_the_hooks_allocations_are_not_the_programs(pex, python):
    far = "    x = not x\n" * 200  # Offsets beyond this are no cached numbers.
    script = f"""
def returns(x):\n{far}
def yields(x):\n{far}    yield\n    yield
def raises(x, error):\n{far}    raise error
def frugal(generator):
    returns(True)
    returns(True)
    next(generator)
    next(generator)
frugal(yields(True))
try:
    raises(True, KeyError())
except KeyError:
    pass
"""
    paths = heap_paths(pex.collect(python, "-S", "-c", script, definition="MEMORY").collection)
    assert below(paths, "frugal") == {}
    assert below(paths, "raises")["allocations"] == 2  # The traceback and its frame.
