"""Reports on the traces of real programs."""

from tests.analysis.build import by, pick
from tests.collectors.events.traced import PROGRAMS


def test_the_heap_of_a_program_that_execs(pex, built):
    pex("run", "HEAPEVENTS", "--quiet", "--output", "heap.pex", "--", built(PROGRAMS / "spends.c"), "again")
    rows = by(pex.report("heap.pex", "--type", "heap")["rows"])
    figures = pick([rows["keeps"], rows["borrows"]], "allocations", "bytes", "peak_bytes", "unfreed_bytes")
    assert figures == [(2, 2000, 1000, 1000), (20, 40_000, 2000, 0)]


def test_a_crash_and_the_options_of_the_listing(pex, built):
    short = pex(
        "run", "CALLTRACE", "--output", "crash.pex", "--", built(PROGRAMS / "floods.c"), 5, 1, "crash", status=139
    ).stderr
    assert "killed by SIGSEGV" in short
    assert short.index("  crash  floods.c") < short.index("  main  floods.c") < short.index("The last events")
    options = ("--from", "0", "--to", "1h", "--job", "floods*", "--thread", "*", "--event", "call", "--under", "middle")
    rows = pex.report("crash.pex", *options, "--last", 4)["rows"]
    assert pick(rows, "procedure", "depth") == [("leaf", 3), ("middle", 2), ("leaf", 3), ("leaf", 3)]


def test_a_crash_whose_handler_exits(pex, traced, built):
    program = built(PROGRAMS / "handles_crash.c")
    trace = traced("sh", "-c", '"$0" crash; "$0" recover; "$0" block', program, status=11, compare=False)
    jobs = [job for job in trace.collection.jobs if job.name.startswith("handles_crash")]
    assert [(job.exit_status, job.signal) for job in jobs] == [(11, 11), (11, None), (11, None)]
    assert [(event.pid, event.stack[:2]) for event in trace.of("signal")] == [(jobs[0].pid, ["main", "crashes"])]
    shown = pex.in_process("report", trace.path)
    assert shown.index("crashed with SIGSEGV") < shown.index("  crashes  handles_crash.c") < shown.index("last events")
