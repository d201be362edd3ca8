"""Allocations, frees and garbage collections."""

import re
import sys

import pytest

from tests.collectors.events.traced import PROGRAMS, Traced
from tests.runtimes.native.toolchain import need

ALLOCATES = PROGRAMS / "allocates.cpp"
HEAP = {"trctype": ["*HEAP"]}


def told(trace, procedure):
    return [(event.event, event.object, event.bytes) for event in trace.of("alloc", "free", procedure=procedure)]


def never_freed(trace):
    """Also checks that no address has two owners at once."""
    live = {}
    for event in trace.of("alloc", "free"):
        if event.event == "free":
            live.pop(event.address, None)
        else:
            assert live.setdefault(event.address, event) is event
    return list(live.values())


@pytest.mark.slow
@pytest.mark.parametrize("build", ["gcc -O0 -w", "gcc -O0 -w -fno-pie -no-pie -fno-plt"])
def test_every_way_to_allocate(traced, built, build):
    trace = traced(built(ALLOCATES, build), **HEAP)
    sizes = {"malloc": 10, "calloc": 21, "aligned_alloc": 128, "memalign": 40, "valloc": 50, "posix_memalign": 60}
    assert told(trace, "family") == [
        *[("alloc", function, size) for function, size in sizes.items()],
        *[("free", "realloc", None), ("alloc", "realloc", 5000)],
        *[("free", "free", None)] * 6,
    ]
    assert told(trace, "inside_libc")[0] == ("alloc", "malloc", 8)
    assert [event for event, *_ in told(trace, "inside_libc")] == ["alloc", "free"] * 2
    assert told(trace, "operators") == [
        event
        for form, size in (("", 8), ("[]", 100), ("", 4), ("", 192), ("[]", 384))
        for event in (("alloc", f"new{form}", size), ("free", f"delete{form}", None))
    ]
    assert told(trace, "maps") == [
        *[("alloc", "mmap", 8192), ("free", "mremap", 8192)],
        *[("alloc", "mremap", 1 << 20), ("free", "munmap", 1 << 20)],
    ]
    assert told(trace, "gives_up_reserve") == [("free", "delete[]", None)]
    assert told(trace, "fails")[-3:] == [("free", "realloc", None), ("alloc", "realloc", 22), ("free", "realloc", None)]
    left = [(event.procedure, event.bytes) for event in never_freed(trace) if event.procedure not in (None, "main")]
    assert left == [("leaks", 5)] * 3
    assert len(trace.of("alloc")) - len(trace.of("free")) == len(never_freed(trace))


def test_totals_are_valgrinds(pex, traced, built):
    command = [built(ALLOCATES, "gcc -O0 -w"), "plain"]
    summary = pex.plainly(need("valgrind"), "--run-libc-freeres=no", "--run-cxx-freeres=no", *command).stderr
    found = re.search(r"at exit: (\S+) bytes in (\S+) blocks\n.*usage: (\S+) allocs, (\S+) frees, (\S+) bytes", summary)
    trace = traced(*command, compare=False, **HEAP)
    left, made = never_freed(trace), trace.of("alloc")
    ours = sum(e.bytes for e in left), len(left), len(made), len(trace.of("free")), sum(e.bytes for e in made)
    assert ours == tuple(int(figure.replace(",", "")) for figure in found.groups())


def test_an_address_is_freed_before_another_thread_gets_it(traced, built):
    trace = traced(built(PROGRAMS / "hands_over.c", "gcc -O0"), compare=False, maxstg=20_000, **HEAP)
    assert len(trace.of("alloc", procedure="trade")) == 4 * 2000 * 2
    assert [event.procedure for event in never_freed(trace)].count("trade") == 1


def test_a_program_with_its_own_new(traced, built):
    library = built(PROGRAMS / "own_allocator.cpp", "gcc -O0 -shared -fPIC", name="libown.so")
    trace = traced(built(ALLOCATES, "gcc -O0 -w", library), pgm="allocates", **HEAP)
    assert told(trace, "operators")[:2] == [("alloc", "new", 8), ("free", "delete", None)]
    assert len(told(trace, "maps")) == 4


def test_a_sanitized_program(traced, built):
    program = built(ALLOCATES, "gcc -O0 -w -fsanitize=address")
    trace = traced(program, "plain", env={"ASAN_OPTIONS": "detect_leaks=0"}, **HEAP)
    assert told(trace, "operators")[:2] == [("alloc", "new", 8), ("free", "delete", None)]


def test_malloc_in_the_executable(traced, built):
    trace = traced(built(PROGRAMS / "own_malloc.c", "gcc -O0"), **HEAP)
    assert told(trace, "main")[0] == ("alloc", "malloc", 5)


@pytest.mark.every_python
def test_python_heap_and_collections(traced, python):
    trace = traced(python, "-S", "-X", "dev", "-X", "tracemalloc", PROGRAMS / "allocates.py", maxstg=50_000, **HEAP)
    sizes = map(int, trace.process.stdout.splitlines()[1].split())
    last_events = {event.address: event for event in trace.of("alloc", "free")}
    kept = [event for event in trace.of("alloc", procedure="keeps") if last_events[event.address] is event]
    assert [(event.object, event.bytes) for event in kept if event.object == "python"] == [("python", n) for n in sizes]
    assert [event.object for event in kept if event.bytes > 100_000] == ["python"]
    arguments, made, *frees = trace.of(procedure="drops", object="python")
    assert [(event.event, event.address) for event in frees] == [("free", arguments.address), ("free", made.address)]
    assert trace.of(procedure="allocates_nothing") == trace.of(procedure="calls") == []

    collections = trace.of("gc", procedure="collects")
    assert [event.value for event in collections] == [25, 0, 25, 0]
    assert collections[0].object == "generation 2"
    assert all(event.duration_ns > 0 for event in collections)


def test_a_running_python_gets_its_allocator_back(pex, puppet):
    puppet.start("FIRST", "CALLTREE")
    pex("stop", "FIRST", "--discard")
    allocator = (
        "(c := __import__('ctypes'), a := (c.c_size_t * 5)(), c.pythonapi.PyMem_GetAllocator(2, a), list(a))[-1]"
    )
    before = puppet(allocator)
    for name in ("ONCE", "AGAIN"):
        pex("start", name, "HEAPEVENTS", "--pid", puppet.process.pid)
        assert puppet(allocator) != before
        assert puppet("len(bytes(54_321)), __import__('gc').callbacks, __import__('gc').collect()")[:2] == [54_321, []]
        pex("stop", name, "--output", f"{name}.pex")
        puppet("call_f(1)")
        assert puppet(allocator) == before
        trace = Traced(pex.cwd / f"{name}.pex")
        assert [event.object for event in trace.of("alloc", bytes=sys.getsizeof(bytes(54_321)))] == ["python"]
        assert trace.of("gc", object="generation 2", procedure="<module>")
