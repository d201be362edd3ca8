"""Programs that lean on what a heap profiler could disturb run as they do alone, and have the right totals."""

import sys
from pathlib import Path

import pytest

from tests.runtimes.native.heap.stacks import WITHOUT_HOOKS, HeapStacks
from tests.sanitized import unless_sanitized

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


@unless_sanitized("the runtime takes terabytes of addresses")
def test_python_keeps_most_of_a_small_address_space(pex):
    """The heap's tables must fit in a tenth of the limit."""
    limit = 100_000
    script = "kept = list(range(20000)); print(open('/proc/self/status').read().split('VmPeak:')[1].split()[0])"
    command = ["sh", "-c", f'ulimit -v {limit}; exec "$@"', "sh", sys.executable, "-c", script]
    without, with_heap = (int(pex.collect(*command, definition=name).process.stdout) for name in ("CALLTREE", "MEMORY"))
    assert with_heap - without < limit / 10


@pytest.mark.slow
@unless_sanitized("a job cannot have a second one")
@both_ways
def test_thread_sanitizer_finds_no_race_in_the_agent(run, keys):
    _, stacks = run("races_with_nobody", keys, compiler="gcc -O1 -fsanitize=thread")
    assert stacks.under("allocates")[0] == 80
