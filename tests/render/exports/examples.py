"""Collections of every sort for the exports, and the way to export one."""

from dataclasses import replace

from pex.model.job import Thread
from pex.model.symbol import FOLDED_PATHS, Symbol, SymbolKind
from pex.render.exports.request import Request
from pex.render.exports.table import export
from tests.analysis.build import builtin, call, collection, job
from tests.analysis.heaps import held, with_heap
from tests.analysis.profiles import profiled
from tests.analysis.traces import event, traced
from tests.zos.made import imported, step

ODD = Symbol(SymbolKind.NATIVE, "pay", "налог.rs", "(3) <[u8; 4]>::x\n9 \udcff", "/src/налог\n.rs", 7)
TWO_THREADS = {"jobs": [job(), job(200, "kid.py")], "threads": [Thread(0, 100, "first"), Thread(1, 201, "second")]}


def exported(made, name, folder, **options):
    path = folder / f"export.{name}"
    export(name, Request(made, path, replace=True, **options))
    return path


def tree():
    """With recursion, a generator that was only resumed, and a procedure that is both a root and called."""
    walk = call("walk", call("step", call("walk", call("leaf", cpu=3), cpu=2, calls=4), cpu=1, calls=2), cpu=1)
    main = call("main", walk, call("leaf", wait=5, read_bytes=4096, calls=7), call("gen", cpu=2, calls=0), cpu=1)
    other = call("leaf", call(builtin("len"), cpu=1, calls=9), call("lib:leaf", cpu=4), cpu=6)
    return collection(paths={0: [main], 1: [other]}, **TWO_THREADS)


def flat():
    return collection(flat={0: [call("main", cpu=1, cum={"cpu": 4, "wait": 2}), call("leaf", cpu=3, wait=2, calls=5)]})


def overflowed(places):
    """The paths below one or two places were not kept."""
    folds = [call(f"via{n}", call(FOLDED_PATHS, cpu=6 / places, calls=10 // places), cpu=1) for n in range(places)]
    table = [call("deep", cpu=4, calls=7, cum={"cpu": 6}), call("leaf", cpu=2, calls=3)]
    return collection(call("main", *folds, call("leaf", cpu=1)), flat={0: table})


def with_cpu_alone():
    made = collection(call("step", call("program", cpu=3), cpu=1))
    return replace(made, tree=made.tree.only(("calls", "calls_made", "unfinished", "cpu")))


def heap():
    return traced(
        event("alloc", "main load", "malloc", address=16, bytes=500),
        event("alloc", "main", "malloc", address=32, bytes=70),
        event("free", "main", "malloc", address=16),
        event("alloc", "", "malloc", address=48, bytes=3),
        roots=[call("main", call("load", cpu=2), cpu=1)],
    )


def memory():
    paths = held("main@2 load@3", 500, blocks=5), held("main@4", 70, peak=0, left=30, unfreed_blocks=1)
    return with_heap(*paths, paths={0: [call("main", call("load", cpu=2, calls=5), cpu=1)]})


SORTS = {
    "tree": (tree, "elapsed", 26_000_000),
    "flat": (flat, "elapsed", 6_000_000),
    "one fold": (lambda: overflowed(1), "elapsed", 8_000_000),
    "two folds": (lambda: overflowed(2), "calls", 14),
    "some metrics": (with_cpu_alone, "cpu", 4_000_000),
    "odd names": (lambda: collection(call("main", call(ODD, cpu=2))), "cpu", 2_000_000),
    "job profile": (profiled, "samples", 1000),
    "program profile": (
        lambda: profiled({"rate:12": 30, "main:4 sleep": (1, 9)}, whole_stacks=False),
        "wait_samples",
        9,
    ),
    "system calls": (lambda: profiled(svc={("main:4 sleep", "nanosleep"): 12}), "svc_calls", 12),
    "z/OS": (lambda: imported(step(cpu=(150, *[0] * 6)), step("CALC", "CALC", "CALC")), "cpu", 2_500_000_000),
    "heap": (heap, "unfreed_bytes", 73),
    "heap's totals": (memory, "bytes", 570),
}
"""Each with a metric that it has, and its total."""
