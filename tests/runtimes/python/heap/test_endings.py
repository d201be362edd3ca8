"""What counts as never freed when a Python job ends, and jobs that make the heap hard to follow."""

import sys

import pytest

from tests.runtimes.python.heap.heaps import below, heap_paths

HOLDS = """
import atexit, ctypes, os, sys, threading
libc = ctypes.CDLL(None)
libc.strdup.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
def holds(): return bytes(1_000_000)
def tidied_at_exit(): return bytes(2_000_000)
def frees_through_ctypes(): libc.free(libc.strdup(b"x" * 500_000))
def daemon():
    while True:
        libc.free(libc.strdup(b"x"))
kept, tidied = holds(), [tidied_at_exit()]
frees_through_ctypes()
atexit.register(tidied.clear)
threading.Thread(target=daemon, daemon=True).start()
"""


@pytest.mark.parametrize(("ending", "tidied"), [("", 0), ("os._exit(0)", 1)])
def test_what_globals_hold_at_the_end_is_never_freed(pex, python, ending, tidied):
    paths = heap_paths(pex.unnoticed(python, "-S", "-c", HOLDS + ending, definition="MEMORY").collection)
    assert below(paths, "holds")["unfreed_bytes"] // 100 == 10_000
    assert below(paths, "tidied_at_exit")["unfreed_blocks"] == tidied
    assert below(paths, "frees_through_ctypes")["unfreed_bytes"] < 500_000


@pytest.mark.every_python
def test_a_subinterpreter_runs_beside_the_main_one(pex, python):
    script = """
import sys, threading
module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
WORK = "for n in range(30_000): x = [{'a': (n, n / 2)}, slice(n)]; eval('n') if n % 100 == 0 else None"
def keeps(): return [{} for _ in range(40)]
other = module.create()
thread = threading.Thread(target=module.run_string, args=(other, WORK + "\\nprint(x, flush=True)"))
thread.start()
exec(WORK)
thread.join()
module.destroy(other)
kept = keeps()
"""
    paths = heap_paths(pex.unnoticed(python, "-S", "-c", script, definition="MEMORY").collection)
    assert below(paths, "keeps")["unfreed_blocks"] == 40 + 2


@pytest.mark.slow
def test_numpy_allocates_with_and_without_the_gil(pex):
    script = """
import numpy
def makes(): return numpy.ones(1_000_000)
def sorts(): kept.sort(kind="stable")
kept = makes()
kept[:] = numpy.random.default_rng(1).random(len(kept))
sorts()
"""
    paths = heap_paths(pex.collect(sys.executable, "-c", script, definition="MEMORY").collection)
    assert below(paths, "makes")["unfreed_bytes"] // 10_000 == 800
    assert below(paths, "sorts")["bytes"] > 1_000_000  # The merges' buffer.
    assert below(paths, "sorts")["unfreed_bytes"] < 10_000
