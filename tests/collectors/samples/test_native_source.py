"""Names and statements from real runs: of each language, and of builds that are stripped or replaced."""

import shutil
from pathlib import Path

import pytest

from pex.collectors.samples.collector import has_events
from tests.collectors.samples.native import PROGRAMS, build, paths, sample, totals, usual_callers
from tests.runtimes.native.toolchain import need

SOURCES = Path(__file__).parents[2] / "symbols" / "source" / "programs"

needs_events = pytest.mark.skipif(not has_events(), reason="needs perf events, to sample a static program")


def hottest(pex, collection, *options):
    return pex.report(collection, "--by", "statement", *options)["rows"][0]


@pytest.mark.slow
def test_a_stripped_program_with_a_map_and_with_a_debug_link(pex):
    program = build(pex.cwd, "shares.c")
    pex("index", program, "--output", "right.map")
    pex("index", build(pex.cwd.parent, "shares.c", "gcc -O1"), "--output", "wrong.map")
    pex.plainly("objcopy", "--only-keep-debug", program, "shares.debug", check=True)
    pex.plainly("strip", program, check=True)
    collection = sample(pex, program, 300)
    report = pex.report(collection, "--by", "statement", "--map", "wrong.map")
    assert report["rows"][0]["procedure"].startswith("shares+0x")
    assert any("does not match" in warning for warning in report["warnings"])
    assert hottest(pex, collection, "--map", "right.map")["source"] == "SPIN(0.6 * ms);"
    pex.plainly("objcopy", "--add-gnu-debuglink=shares.debug", program, check=True)
    assert hottest(pex, sample(pex, program, 300))["source"] == "SPIN(0.6 * ms);"


@needs_events
def test_a_program_that_is_rebuilt_before_the_report_keeps_its_names_and_text(pex):
    for name in ("shares.c", "spin.h"):
        shutil.copy(PROGRAMS / name, pex.cwd)
    source = pex.cwd / "shares.c"
    collection = sample(pex, build(pex.cwd, source, "gcc -O2 -static"), 300)
    source.write_text("\n\n" + source.read_text().replace("sixty", "renamed").replace("0.6", "0.7"))
    build(pex.cwd, source, "gcc -O0")
    row = hottest(pex, collection, "--min-cpu", "0")
    assert (row["procedure"], row["source"]) == ("sixty", "SPIN(0.6 * ms);")


@pytest.mark.slow
def test_text_that_was_not_kept_comes_from_the_source_path(pex):
    collection = sample(pex, build(pex.cwd, "shares.c"), 300, source=False)
    assert b"0.6 * ms" not in collection.read_bytes()
    assert hottest(pex, collection)["source"] is None
    pex("report", collection, "--source", "--source-path", PROGRAMS, "--output", "listing.txt")
    listing = (pex.cwd / "listing.txt").read_text()
    assert "KEPT void sixty(double ms) {" in listing
    assert "msort" not in listing


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "compiler", "procedure", "text"),
    [
        ("grinds.cpp", "g++ -O2 -g", "mill::Stone::grind(long)", "std::sort(grains.begin(), grains.end());"),
        ("grinds.f90", "gfortran -O2 -g", "mill::grind", "total = sin(total) + 1"),
        ("grinds.rs", "rustc -O -g", "grinds::grind", "grains.sort();"),
    ],
)
def test_library_time_goes_to_the_statement_that_called(pex, source, compiler, procedure, text):
    row = hottest(pex, sample(pex, build(pex.cwd, source, compiler)), "--charge-back")
    assert row["source"] == text
    assert row["procedure"].partition("(")[0] == procedure.partition("(")[0]
    assert row["charged_samples"] > 0.3 * row["samples"]


@needs_events
def test_go_has_whole_stacks_with_inlined_functions(pex):
    pex.plainly(need("go"), "build", "-o", "churns", SOURCES / "churns.go", check=True)
    stacks = paths(pex, sample(pex, "./churns", prftype="*JOB"))
    assert usual_callers(stacks, "main.mix") == ("runtime.goexit", "runtime.main", "main.main", "main.churn")


@pytest.mark.slow
def test_cobol_has_statements_and_the_step_of_a_loop_is_the_loops(pex):
    pex.plainly(need("cobc"), "-x", "-g", PROGRAMS / "steps.cob", check=True)
    collection = sample(pex, "./steps")
    rows = pex.report(collection, "--by", "statement", "--charge-back")["rows"]
    share = totals(rows, "percent", "source")
    assert rows[0]["source"].startswith("PERFORM VARYING")
    assert rows[0]["paragraph"] == "COUNTING"
    assert share[rows[0]["source"]] > 2 * share['MOVE "X" TO MARK']
    assert "PERFORM VARYING" in pex("report", collection).stdout
