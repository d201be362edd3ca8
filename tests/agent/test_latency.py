"""The latencies of single calls, against the program's own clock."""

import json

import numpy as np
import pytest

from pex.model.latencies import Entry
from pex.records.reader import read_collection
from tests.command import PROGRAMS


@pytest.mark.parametrize(
    ("dtaorg", "ending"),
    [("*HIER", "fork"), pytest.param("*FLAT", "kill", marks=pytest.mark.slow)],
)
def test_python_calls(pex, python, dtaorg, ending):
    definition = pex.define(type="*STATS", dtaorg=dtaorg)
    process = pex("run", definition, "--name", "RUN", "--", python, PROGRAMS / "slow_tail.py", ending, status=None)
    outcome, took = pex.outcome("RUN"), json.loads(process.stdout)
    steady = sorted(took["steady"])
    assert 0.93 * steady[35] <= outcome["steady"]["p50_us"] <= 1.04 * steady[51]
    assert 99_000 <= outcome["stalls"]["p99_us"] <= outcome["stalls"]["max_us"] <= max(took["stalls"])
    assert 55_000 <= outcome["spins"]["max_us"] <= max(took["spins"])
    assert outcome["many_tiny"]["max_us"] <= max(took["many_tiny"])
    assert outcome["stalls"]["p50_us"] is None or outcome["stalls"]["p50_us"] < 100
    assert outcome["tiny"]["p50_us"] is None
    assert outcome["values"]["max_us"] is None
    assert (outcome["main"]["max_us"] is None) == (ending == "kill")
    assert " of 300 calls of stalls took " in " ".join(pex("report", "RUN").stdout.split())


@pytest.mark.parametrize("dtaorg", ["*HIER", "*FLAT"])
def test_native_calls(pex, built, dtaorg):
    definition = pex.define(type="*STATS", dtaorg=dtaorg)
    process = pex("run", definition, "--output", "run.pex", "--", built(PROGRAMS / "slow_tail.c", "gcc -O2"))
    outcome, lines = pex.outcome("run.pex"), [line.split() for line in process.stdout.splitlines()]
    longest = {name: max(int(us) for each, us in lines if each == name) + 1 for name in ("stalls", "many_tiny")}
    assert 59_000 <= outcome["stalls"]["max_us"] <= longest["stalls"]
    assert outcome["stalls"]["p99_us"] is None
    assert outcome["many_tiny"]["max_us"] <= longest["many_tiny"]
    collection = read_collection(pex.cwd / "run.pex")
    table = collection.tree if dtaorg == "*HIER" else collection.procedures
    names = np.array([symbol.procedure for symbol in collection.symbols])[table.location[table.latencies.row]]
    assert 45 <= table.latencies.count[(names == "many_tiny") & (table.latencies.kind == Entry.TIMED)].sum() <= 50
