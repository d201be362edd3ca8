"""Programs that lean on what a heap profiler could disturb run as they do alone, and have the right totals."""

from pathlib import Path

import pytest

from tests.runtimes.native.heap.stacks import WITHOUT_HOOKS, HeapStacks

PROGRAMS = Path(__file__).with_name("programs")
WITH_HOOKS = {"type": "*STATS", "dtaorg": "*HIER"}
both_ways = pytest.mark.parametrize("keys", [WITH_HOOKS, pytest.param(WITHOUT_HOOKS, marks=pytest.mark.slow)])


@pytest.fixture
def run(pex, built):
    def run(name, keys, *arguments, compiler="gcc -O1 -Wl,-z,now"):
        program = built(PROGRAMS / f"{name}.c", compiler)
        outcome = pex.unnoticed(program, *arguments, definition=pex.define(heap=True, **keys))
        return outcome.process.stdout, HeapStacks(outcome.collection)

    return run


@both_ways
def test_addresses_that_the_job_has_unmapped_stay_free(run, keys):
    assert run("refills_holes", keys)[0] == "0\n"


def test_the_stack_of_a_dropped_coroutine_is_not_read(run):
    assert run("small_stacks", WITH_HOOKS)[1].under("allocates") == (20, 2000, 2000)


@both_ways
@pytest.mark.parametrize(
    ("arguments", "options"), [((), ""), pytest.param(("own stack",), "-D_FORTIFY_SOURCE=2", marks=pytest.mark.slow)]
)
def test_allocations_count_after_a_longjmp_out_of_the_allocator(run, keys, arguments, options):
    _, stacks = run("jumps_out", keys, *arguments, compiler=f"gcc -O1 -fno-builtin {options}")
    assert (stacks.under("afterwards"), stacks.under("goes_on")) == ((6, 300, 300), (3, 3006, 3006))
