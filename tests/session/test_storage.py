"""Size follows the number of functions or paths, and `maxstg` bounds it."""

import sys

import pytest

from tests.command import PROGRAMS, wait_until
from tests.outcome import METRICS

SERVER = [sys.executable, PROGRAMS / "server.py"]


def size(outcome):
    return outcome.collection.stat().st_size


@pytest.mark.parametrize("maxstg", [64, 1000])
def test_full_tree_folds_and_totals_stay_right(pex, maxstg):
    definition = pex.define(dtaorg="*HIER", maxstg=maxstg)
    outcome = pex.collect(sys.executable, PROGRAMS / "many_paths.py", 16, definition=definition)
    assert [outcome.calls(name) for name in ("leaf", "left", "right")] == [2**16, 2**16, 2**16 - 1]
    assert outcome["left"]["calls_made"] + outcome["right"]["calls_made"] == 3 * 2**16 - 2
    assert (outcome["leaf"]["inline_write_bytes"], outcome["left"]["cum_write_bytes"]) == (65, 65)
    assert "The tree was full" in outcome.warnings
    tree = outcome.rows("--tree")
    assert any(row["kind"] == "folded" for row in tree)
    assert len(tree) < maxstg * 1024 / 32
    assert sum(row["calls"] for row in tree) == sum(row["calls"] for row in outcome.flat)
    for name in METRICS:
        in_tree, in_flat = (sum(row[f"inline_{name}"] for row in rows) for rows in (tree, outcome.flat))
        # No time is negative, and the two views round up in different rows.
        assert in_tree == pytest.approx(in_flat, abs=outcome.header["overhead_removed_us"] if "_us" in name else 0)
    assert size(outcome) < 4 * maxstg * 1024


@pytest.mark.parametrize("organisation", ["*FLAT", "*HIER"])
def test_functions_without_room_are_still_counted(pex, organisation):
    definition = pex.define(dtaorg=organisation, maxstg=200)
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "many_functions.py", 5000, definition=definition)
    assert sum(row["calls"] for row in outcome.flat if row["module"] == "made" or row["kind"] == "other") >= 10_000
    assert sum(row["calls"] for row in outcome.flat) < 10_010
    assert "(other procedures)" in outcome.warnings


def test_longer_run_is_no_larger(pex):
    short, long = (pex.collect(*SERVER, "loop", requests) for requests in (100, 500_000))
    assert long.calls("f") == 1_500_000
    assert size(long) < size(short) * 1.2


@pytest.mark.slow
@pytest.mark.parametrize("task", ["*ALL", "request"])
def test_thread_for_each_request(pex, task):
    definition = pex.define(dtaorg="*HIER", task=task, maxstg=4000)
    short, long = (pex.collect(*SERVER, "thread", requests, definition=definition) for requests in (300, 3000))
    assert (long.calls("request"), long.calls("f")) == (3000, 9000)
    assert size(long) < size(short) * 1.5
    long.assert_whole()


@pytest.mark.slow
@pytest.mark.parametrize("definition", [{"dtaorg": "*HIER"}, {"dtaorg": "*FLAT"}], ids=["tree", "flat"])
def test_process_for_each_request(pex, puppet, definition):
    """The areas of ended jobs are given back, so that all fit. Each job adds only its own row to the collection."""
    areas = pex.keep_areas_in_sight()
    puppet.start("SERVER", pex.define(maxstg=4000, **definition))
    sizes = []
    for batch in range(1, 9):
        assert puppet("sum(in_child(3) for _ in range(50))") == 0
        wait_until(lambda: len(list(areas.rglob("*.area"))) < 25)
        if batch in (4, 8):
            pex("snapshot", "SERVER", "--output", f"{batch}.pex")
            sizes.append((pex.cwd / f"{batch}.pex").stat().st_size)
    outcome = pex.outcome("8.pex")
    assert (outcome.calls("f"), outcome.calls("in_child"), len(outcome.jobs)) == (1200, 400, 401)
    assert (sizes[1] - sizes[0]) / 200 < 600
    outcome.assert_whole()


def test_burst_of_processes_fits_the_default_storage(pex):
    outcome = pex.collect(*SERVER, "process", 600)
    assert (outcome.calls("f"), outcome.header["jobs"]) == (1800, 601)
    outcome.assert_whole()
