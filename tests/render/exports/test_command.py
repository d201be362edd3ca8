"""`pex export`: what it refuses, and real collections against their reports."""

import pstats
import sys
from collections import Counter

import pytest

from pex.model.errors import PexError
from pex.records.reader import read_collection
from tests.analysis.build import collection
from tests.analysis.profiles import profiled
from tests.render.exports import readers
from tests.render.exports.examples import exported, tree, with_cpu_alone
from tests.render.exports.timeline import slices

PROGRAM = """
import time
def leaf(): pass
def down(n): return down(n - 1) if n else leaf()
def both(n):
    if n: left(n - 1); right(n - 1)
def left(n): both(n)
def right(n): both(n)
def main():
    down(30)
    both(DEPTH)
    time.sleep(0.1)
main()
"""


def collect(pex, depth, **keys):
    command = (sys.executable, "-S", "-c", PROGRAM.replace("DEPTH", str(depth)))
    pex("run", pex.define(**keys), "--quiet", "--name", "RUN", "--", *command)
    (path,) = pex.library.glob("collections/*")
    return read_collection(path)


@pytest.mark.parametrize(
    ("make", "name", "options", "message"),
    [
        (tree, "perfetto", {}, r"RUN is a \*STATS collection .* hold it: pstats, folded, speedscope, pprof, callgrind"),
        (profiled, "pstats", {}, r"needs counted calls.* hold it: folded, speedscope, pprof, callgrind"),
        (profiled, "perfetto", {}, "needs a trace's events or a job profile's samples"),
        (collection, "pprof", {}, "needs procedures"),
        (with_cpu_alone, "folded", {"metric": "wait"}, "has no metric wait. Choose from cpu, calls."),
        (tree, "pstats", {"metric": "calls"}, "Choose from elapsed, cpu, wait"),
        (tree, "pprof", {"by": ("thread",)}, "export to one of folded, speedscope"),
        (tree, "folded", {"by": ("statement",)}, "needs samples"),
        (tree, "folded", {"by": ("colour",)}, "Choose from .*job, thread"),
    ],
)
def test_refusals_leave_no_file(make, name, options, message, tmp_path):
    with pytest.raises(PexError, match=message):
        exported(make(), name, tmp_path, **options)
    assert list(tmp_path.iterdir()) == []


def test_a_tree_that_overflowed_has_the_report_s_totals(pex, tmp_path):
    made = collect(pex, 14, dtaorg="hier", maxstg=1024)
    report = pex.report("--flat")["rows"]
    elapsed_ns, calls = round(1000 * sum(row["inline_elapsed_us"] for row in report)), sum(r["calls"] for r in report)
    assert len(made.procedures)

    assert "Saved. Open it with: snakeviz run.prof" in pex("export", "run", "--to", "PSTATS", "-o", "run.prof").stderr
    stats = pstats.Stats(str(pex.cwd / "run.prof"))
    assert (stats.total_calls, round(stats.total_tt * 1e9)) == (calls, elapsed_ns)
    assert "--replace" in pex("export", "--to", "folded", "--output", "run.prof", status=2).stderr
    assert sum(readers.folded(exported(made, "folded", tmp_path, metric="calls")).values()) == calls
    found = readers.annotated(exported(made, "callgrind", tmp_path))
    assert found["PROGRAM TOTALS"] == elapsed_ns
    assert found["<string>:both"] == round(
        1000 * next(r for r in report if r["procedure"] == "both")["inline_elapsed_us"]
    )


def test_a_trace_has_a_slice_for_each_call(pex, tmp_path):
    made = collect(pex, 4, type="trace", trctype="callrtn")
    found = [each for track in slices(exported(made, "perfetto", tmp_path)).values() for each in track]
    ends = [row for row in pex.report("--type", "trace")["rows"] if row["event"] in ("return", "yield", "exception")]

    assert Counter((each.name, each.depth, round(each.end_ms * 1e6)) for each in found) == Counter(
        (row["procedure"], row["depth"], round(row["time_us"] * 1000)) for row in ends
    )
    assert [each.depth for each in found if each.name == "leaf"] == [33]


def test_a_job_profile_has_its_samples_and_their_order(pex, tmp_path):
    made = collect(pex, 10, type="profile", prftype="job")
    report = pex.report("--flat")["rows"]
    top = readers.pprof_top(exported(made, "pprof", tmp_path, metric="wait_samples"))
    (track,) = slices(exported(made, "perfetto", tmp_path)).values()

    assert sum(own for own, _ in top.values()) == sum(row["wait_samples"] for row in report) > 0
    assert {each.name for each in track} <= {"(waiting)", *(row["procedure"] for row in report)}
    assert "(waiting)" in {each.name for each in track}
