"""Reports on the traces of real programs."""

from tests.analysis.build import by, pick
from tests.trace.traced import PROGRAMS


def test_the_heap_of_a_program_that_execs(pex, built):
    pex("run", "HEAPEVENTS", "--quiet", "--output", "heap.pex", "--", built(str(PROGRAMS / "spends.c")), "again")
    rows = by(pex.report("heap.pex", "--type", "heap")["rows"])
    figures = pick([rows["keeps"], rows["borrows"]], "allocations", "bytes", "peak_bytes", "unfreed_bytes")
    assert figures == [(2, 2000, 1000, 1000), (20, 40_000, 2000, 0)]


def test_a_crash_and_the_options_of_the_listing(pex, built):
    short = pex(
        "run", "CALLTRACE", "--output", "crash.pex", "--", built(str(PROGRAMS / "floods.c")), 5, 1, "crash", status=139
    ).stderr
    assert "killed by SIGSEGV" in short
    assert short.index("  crash  floods.c") < short.index("  main  floods.c") < short.index("The last events")
    options = ("--from", "0", "--to", "1h", "--job", "floods*", "--thread", "*", "--event", "call", "--under", "middle")
    rows = pex.report("crash.pex", *options, "--last", 4)["rows"]
    assert pick(rows, "procedure", "depth") == [("leaf", 3), ("middle", 2), ("leaf", 3), ("leaf", 3)]
