"""Allocators other than the C library's: shared and linked in, with call hooks in them and without."""

import subprocess
import sys

import pytest

from tests.collectors.events.traced import Traced
from tests.command import wait_until
from tests.runtimes.native.heap.stacks import PROGRAMS, WITHOUT_HOOKS, HeapStacks
from tests.runtimes.native.server import Server
from tests.runtimes.native.toolchain import need
from tests.sanitized import unless_sanitized

slow = pytest.mark.slow
starts_early = unless_sanitized("the allocator calls the agent while the runtime is still setting itself up")
JEMALLOC = {"tidies": (21, 6050, 0), "leaks": (7, 7000, 7000), "grows": (3, 8100, 4090), "fails": (0, 0, 0)}


def library(name):
    path = subprocess.run([need("gcc"), f"-print-file-name={name}"], capture_output=True, text=True).stdout.strip()
    return path if "/" in path else pytest.skip(f"needs {name}")


def assert_figures(stacks, expected):
    assert {procedure: stacks.under(procedure) for procedure in expected} == expected


@starts_early
@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("libjemalloc.so", {}),
        pytest.param("libjemalloc.so", {"pgm": ["*ALL"]}, marks=slow),
        pytest.param("libjemalloc_pic.a", {}, marks=slow),
        pytest.param("libjemalloc_pic.a", WITHOUT_HOOKS, marks=slow),
    ],
)
def test_jemalloc(heap, built, name, keys):
    assert_figures(heap(built(PROGRAMS / "jemalloc_calls.c", "gcc -O1", library(name), "-lm"), **keys), JEMALLOC)


@slow
@starts_early
def test_a_trace_names_the_function(pex, built):
    program = built(PROGRAMS / "jemalloc_calls.c", "gcc -O1", library("libjemalloc.so"), "-lm")
    trace = Traced(pex.collect(program, definition="HEAPEVENTS").collection)
    assert [(event.event, event.object) for event in trace.of("alloc", "free", procedure="grows")] == [
        ("alloc", "mallocx"),
        *[(event, function) for function in ("rallocx", "xallocx") for event in ("free", "alloc")],
    ]


@slow
@pytest.mark.parametrize(
    "name", ["libtcmalloc_minimal.so", pytest.param("libtcmalloc.so", marks=starts_early), "libtcmalloc_minimal.a"]
)
def test_tcmalloc(heap, built, name):
    stacks = heap(built(PROGRAMS / "tcmalloc_calls.cpp", "gcc -O1", library(name)))
    assert_figures(stacks, {"tidies": (5, 11111, 0), "leaks": (4, 8675, 8670)})


@slow
@pytest.mark.parametrize("keys", [{}, {"pgm": ["*ALL"]}])
@starts_early
def test_mimalloc(heap, built, keys):
    stacks = heap(built(PROGRAMS / "mimalloc_calls.c", "gcc -O1", library("libmimalloc.so")), **keys)
    assert_figures(stacks, {"tidies": (4, 1111, 0), "leaks": (4, 134, 67)})
    assert_figures(stacks, {"destroys_heap": (101, 1_004_000, 0), "deletes_heap": (1, 33, 33)})


@pytest.mark.parametrize("keys", [{}, pytest.param(WITHOUT_HOOKS, marks=slow)])
def test_malloc_in_the_executable(heap, built, keys):
    stacks = heap(built(PROGRAMS / "own_malloc.c", "gcc -O2 -fno-builtin"), **keys)
    assert_figures(stacks, {"tidies": (50, 1200, 0), "leaks": (2, 315, 315)})


@slow
@pytest.mark.parametrize("options", ["-O", "--cfg own"])
def test_rust(heap, built, options):
    stacks = heap(built(PROGRAMS / "global_allocator.rs", f"rustc -g {options}"))
    assert_figures(stacks, {"tidies": (2, 1100, 0), "leaks": (1, 3000, 3000)})


@slow
@pytest.mark.parametrize(
    "name", ["libstdc++.so", pytest.param("libjemalloc.so", marks=starts_early), "libtcmalloc_minimal.so"]
)
def test_a_new_that_fails(heap, built, name):
    stacks = heap(
        built(PROGRAMS / "fails.cpp", "gcc -O1", library(name)),
        env={"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": str(2**63 - 1)},
    )
    assert_figures(stacks, {"reserves": (1, 5000, 0), "handler": (1, 77, 77), "afterwards": (1, 123, 123)})


@slow
@pytest.mark.parametrize("name", ["libc.so", "libjemalloc.so", "libjemalloc_pic.a"])
def test_attaching_to_a_job_that_has_copied_the_pointers(pex, built, name):
    """The second session has no hooks, and the third has them in the code that the second had changed."""
    source = PROGRAMS / "copied_pointers.c"
    server = Server(pex, [built(source, "gcc -O2", library(name), "-lm")])
    with server.popen:
        for size, definition in enumerate(["MEMORY", pex.define(heap=True, **WITHOUT_HOOKS), "MEMORY"], 3000):
            pex("start", f"LOOK{size}", definition, "--pid", server.popen.pid)
            server(size)
            pex("stop", f"LOOK{size}", "--output", f"{size}.pex")
            stacks = HeapStacks(pex.cwd / f"{size}.pex")
            assert stacks.under("tidies") == (2, 110, 0)
            assert stacks.marked_leaks(source) == {size: "serves leaks"}
            wait_until(lambda: server("code") == "same")
        assert server.finish() == 0


@slow
@pytest.mark.parametrize("keys", [{}, WITHOUT_HOOKS])
def test_a_library_that_is_opened_again(heap, built, keys):
    source = PROGRAMS / "plugin_host.c"
    plugin = built(source, "gcc -O2 -DPLUGIN -shared -fPIC", name="libplugin.so")
    assert heap(built(source, "gcc -O2"), plugin, **keys).under("works") == (3, 288, 0)


@slow
def test_a_librarys_threads_allocate_for_the_python_line_that_waits(heap):
    pytest.importorskip("polars")
    stacks = heap(sys.executable, PROGRAMS / "doubles_in_threads.py", **WITHOUT_HOOKS)
    assert 16_000_000 <= stacks.under("doubles")[2] < 24_000_000
