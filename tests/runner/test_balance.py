"""The balance of real runs, held against the clocks of the programs themselves."""

import sys

import pytest

from tests.collectors.samples import native
from tests.command import PROGRAMS

SPLIT = f"""
import os, subprocess, sys
sys.path.insert(0, {str(PROGRAMS)!r})
from work import burn
def kept(): burn(0.2)
kept()
if sys.argv[1:]:
    subprocess.run(sys.argv[1:])
else:
    burn(0.3)
print(sum(os.times()[:4]))
"""


def first_warning(pex, outcome):
    return pex.report(outcome.collection)["warnings"][0]


def assert_rest(outcome, rows_us):
    """The program printed its own and its children's CPU time, in four figures that are rounded down to 10 ms."""
    expected = float(outcome.process.stdout.split()[-1]) * 1e6 - rows_us - (outcome.header["overhead_removed_us"] or 0)
    assert expected - 5_000 <= outcome.header["unattributed_cpu_us"] <= expected + 80_000


def test_a_run_that_is_counted_throughout_has_no_warning(pex):
    outcome = pex.collect(sys.executable, "-Sc", SPLIT)
    assert_rest(outcome, sum(row["inline_cpu_us"] for row in outcome.flat))
    assert pex.report(outcome.collection)["warnings"] == []


def test_a_static_child(pex, built):
    toiler = built(native.PROGRAMS / "toiler.c", "gcc -O2", "-static")
    outcome = pex.collect(sys.executable, "-Sc", SPLIT, toiler, "first:300")
    assert_rest(outcome, sum(row["inline_cpu_us"] for row in outcome.flat))
    assert outcome.header["unattributed_cpu_us"] >= 300_000
    assert "static programs (toiler)" in first_warning(pex, outcome)


@pytest.mark.parametrize("kind", ["*STATS", "*PROFILE"])
def test_a_trigger(pex, kind):
    outcome = pex.collect(sys.executable, "-Sc", SPLIT, definition=pex.define(type=kind, trigger="*ALL *ALL kept"))
    assert_rest(outcome, sum(row.get("inline_cpu_us") or row.get("samples", 0) * 1000 for row in outcome.flat))
    assert "outside the selection by `trigger`" in first_warning(pex, outcome)
