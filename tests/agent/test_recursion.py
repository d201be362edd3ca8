"""Recursion is credited once, and no depth of it harms the program."""

import json
import sys

import numpy as np
import pytest

from pex.records.reader import read_collection
from tests.command import PROGRAMS


@pytest.mark.parametrize("definition", ["CALLTREE", "MYSTATS"])
def test_recursion_is_credited_once(pex, definition):
    outcome = pex.collect(sys.executable, PROGRAMS / "recurses_then_sleeps.py", definition=definition)
    direct_us, mutual_us = map(float, outcome.process.stdout.split())
    for name, calls, took_us in [("direct", 11, direct_us), ("ping", 6, mutual_us), ("pong", 5, mutual_us)]:
        assert outcome[name]["calls"] == calls
        assert 95_000 < outcome[name]["cum_wait_us"] <= outcome[name]["cum_elapsed_us"] < took_us * 1.05


def test_200_000_deep_also_in_a_thread(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "recurses_deeply.py", 200_000)
    assert outcome.process.stdout == "200000\n200000\n"
    assert (outcome["down"]["calls"], outcome["down"]["calls_made"]) == (400_000, 399_998)
    assert outcome["down"]["cum_elapsed_us"] <= outcome["report"]["cum_elapsed_us"] * 1.01
    assert "deep are cut" in outcome.warnings


def test_every_path_of_a_vast_tree_is_found_again(pex):
    """With this many paths, the hash table is in huge pages and the paths are taken a page at a time."""
    define = "def {}(depth):\n    if depth: left(depth - 1), right(depth - 1)\n"
    script = define.format("left") + define.format("right") + "left(17), left(17)"
    made = read_collection(pex.collect(sys.executable, "-c", script).collection)
    is_ours = np.array([symbol.procedure in ("left", "right") for symbol in made.symbols])
    assert np.bincount(made.tree["calls"][is_ours[made.tree.location]]).tolist() == [0, 0, 2**18 - 1]


def test_recursion_limit_falls_where_it_would(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "hits_recursion_limit.py")
    assert outcome["down"]["unfinished"] == 0
    assert outcome.calls("down") - int(outcome.process.stdout) in (1, 2)  # 3.11 has entered the call that it refuses.
    assert outcome.rows("--tree", "--match", "afterwards")[-1]["depth"] == 1


@pytest.mark.slow
def test_tree_5_000_deep_in_every_format(pex):
    outcome = pex.collect(sys.executable, PROGRAMS / "recurses_deeply.py", 5000)
    outcome.assert_whole()
    texts = {
        form: pex("report", outcome.collection, "--tree", "--all", "--format", form).stdout
        for form in ("table", "markdown", "csv", "json")
    }
    assert all(text.count("down") >= 10_000 for text in texts.values())
    assert max(row["depth"] for row in json.loads(texts["json"])["rows"]) > 5000
