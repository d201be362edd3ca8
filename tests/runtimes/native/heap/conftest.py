"""Fixtures for the tests of native programs' heaps."""

import pytest

from tests.runtimes.native.heap.stacks import HeapStacks


@pytest.fixture
def heap(pex):
    """Collects the heap, and checks that the command behaves as it does without."""

    def run(*command, env=None, **keys):
        definition = pex.define(
            heap=True, **(keys if "type" in keys else {"type": "*STATS", "dtaorg": "*HIER", **keys})
        )
        return HeapStacks(pex.unnoticed(*command, definition=definition, env=env).collection)

    return run
