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
@pytest.mark.every_python
def test_each_kind_of_object_when_sampling(pex, python):
    """With a mean of one byte, the smallest object is missed once in 10**10 times."""
    pex.may_lose_cpu = True  # The books of the CPU have their own tests.
    definition = pex.define(type="*PROFILE", heap=1)
    assert_only_the_guilty_leak(pex.unnoticed(python, "-S", PROGRAMS / "reuses_objects.py", definition=definition))


@pytest.mark.slow
@pytest.mark.parametrize("allocator", ["debug", "malloc", "mimalloc"])
def test_under_each_allocator_and_with_no_finalization(pex, python, allocator):
    command = ["env", f"PYTHONMALLOC={allocator}", python, "-S"]
    if pex.plainly(*command, "-c", "").returncode:
        pytest.skip("this Python does not have that allocator")
    outcome = pex.unnoticed(*command, PROGRAMS / "reuses_objects.py", "_exit", definition="MEMORY")
    assert_only_the_guilty_leak(outcome)


def test_a_running_job_gets_its_free_lists_and_destructors_back(pex, puppet, python):
    puppet.start("FIRST", "CALLTREE", command=puppet.command(python))
    pex("stop", "FIRST", "--discard")
    destructors = (
        "[__import__('ctypes').c_size_t.from_address(id(kind) + object.__basicsize__ + 32).value"
        " for kind in (list, dict, slice, type(call_f.__code__))]"
    )
    # Blocks that lie on free lists still count as allocated.
    retained = (
        "(s := __import__('sys'), __import__('gc').collect(), n := s.getallocatedblocks(),"
        " len([(i,) * 17 for i in range(1000)]), s.getallocatedblocks() - n)[-1] > 900"
    )
    before = puppet(destructors)
    for name in ("ONCE", "AGAIN"):
        assert puppet(retained)
        pex("start", name, "MEMORY", "--pid", puppet.process.pid)
        assert puppet(destructors) != before
        assert not puppet(retained)
        puppet(f"len(globals().setdefault('{name}', bytes(54_321)))")
        pex("stop", name, "--output", f"{name}.pex")
        puppet("call_f(1)")
        assert puppet(destructors) == before
        [kept] = [path for path, each in heap_paths(pex.cwd / f"{name}.pex").items() if each["unfreed_bytes"] > 54_321]
        assert kept[-1] == ("<module>", 1)
        assert len(kept) > 1  # The frames that were running at the attach are there, with their lines.
        assert all(line for _, line in kept)
    assert puppet(retained)
