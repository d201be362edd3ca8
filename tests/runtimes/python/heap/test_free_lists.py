"""An object that comes off one of Python's free lists belongs to the code that took it."""

import pytest

from tests.runtimes.python.heap.heaps import PROGRAMS, below, heap_paths


def assert_only_the_guilty_leak(outcome):
    paths = heap_paths(outcome.collection)
    assert below(paths, "innocent")["unfreed_blocks"] == 0
    leaks = {kind: below(paths, kind)["unfreed_blocks"] for kind in outcome.process.stdout.split()}
    assert leaks == dict.fromkeys(leaks, 40) | {"keys": 80, "grown": 80}


@pytest.mark.every_python
def test_each_kind_of_object(pex, python):
    assert_only_the_guilty_leak(pex.unnoticed(python, "-S", PROGRAMS / "reuses_objects.py", definition="MEMORY"))


@pytest.mark.slow
@pytest.mark.parametrize("allocator", ["debug", "malloc", "mimalloc"])
def test_under_each_allocator_and_with_no_finalization(pex, python, allocator):
    command = ["env", f"PYTHONMALLOC={allocator}", python, "-S"]
    if pex.plainly(*command, "-c", "").returncode:
        pytest.skip("this Python does not have that allocator")
    outcome = pex.unnoticed(*command, PROGRAMS / "reuses_objects.py", "_exit", definition="MEMORY")
    assert_only_the_guilty_leak(outcome)
