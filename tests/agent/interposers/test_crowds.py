"""Any number of processes and threads: when storage runs short, paths fold and the flat report stays exact."""

import sys
from pathlib import Path

import pytest

from tests.command import PROGRAMS as COMMON

CROWD = [sys.executable, "-S", Path(__file__).with_name("programs") / "crowd.py"]


@pytest.mark.slow
@pytest.mark.parametrize("organisation", ["*FLAT", "*HIER"])
@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_crowd_far_beyond_the_storage(pex, kind, organisation):
    outcome = pex.collect(*CROWD, kind, 150, definition=pex.define(dtaorg=organisation, maxstg=1000))
    assert {outcome.calls(f"view_{number}") for number in range(200)} == {150 * 6}
    route, serve = outcome["route_1"], outcome["serve"]
    assert (route["calls"], route["calls_made"], route["cum_write_bytes"]) == (300, 300 * 201, 300)
    assert (serve["calls"], serve["calls_made"], serve["cum_write_bytes"]) == (150, 900, 900)
    assert (outcome["mark"]["inline_write_bytes"], serve["inline_write_bytes"]) == (900, 0)
    assert (outcome.header["complete"], outcome.header["lost"]) == (True, 0)
    assert "kept only in the sum of all jobs" in outcome.warnings
    if organisation == "*HIER":
        assert sum(row["calls"] for row in outcome.rows("--tree")) == sum(row["calls"] for row in outcome.flat)


@pytest.mark.slow
def test_calls_that_a_full_disk_keeps_out_are_counted_as_lost(pex, small_disk):
    paths = [sys.executable, "-S", COMMON / "many_paths.py", 10]
    command = ["sh", "-c", 'cat /dev/zero > small/filler 2> /dev/null; exec "$@"', "sh", *paths]
    whole = sum(row["calls"] for row in pex.collect(*paths).flat)
    outcome = pex.collect(*command, under=small_disk("1m"), env={"PEXPLORE_DATA_AREAS": "small"})
    assert (outcome.calls("leaf"), outcome.header["lost"], outcome.header["complete"]) == (0, whole, False)


def test_report_says_exact_only_when_it_is(pex):
    command = ["sh", "-c", '"$0" "$1" 5000; "$0" "$2" 12', sys.executable, COMMON / "many_functions.py"]
    outcome = pex.collect(*command, COMMON / "many_paths.py", definition=pex.define(dtaorg="*HIER", maxstg=200))
    assert "The tree was full" in outcome.warnings
    assert "(other procedures)" in outcome.warnings
    assert ("exact" in outcome.warnings, outcome.header["complete"]) == (False, False)
