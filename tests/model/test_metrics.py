"""A metric that is only declared and measured appears everywhere, by itself."""

import csv
import gzip
import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.command import PROGRAMS
from tests.render.exports import readers

STALL_US = 7
WORK = """
import time
def spin():
    end = time.process_time() + 0.2
    while time.process_time() < end: sum(range(1000))
def outer(): spin()
outer()
"""


@pytest.mark.slow
def test_a_new_metric_on_samples(pex):
    def newer(*arguments):
        result = pex.plainly(sys.executable, PROGRAMS / "measures_stalls.py", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def rows(*options, collection="new.pex"):
        return json.loads(newer("report", collection, *options, "--format", "json"))["rows"]

    job = ("--", sys.executable, "-c", WORK)
    newer("run", "ALLJOBPROF", "--quiet", "--output", "new.pex", *job)
    flat = rows("--flat", "--sort", "stall")
    samples = sum(row["samples"] for row in flat)
    total_us = STALL_US * samples
    assert (flat[0]["procedure"], samples > 0) == ("spin", True)
    for row in (*flat, *rows("--tree", "--charge-back"), *rows("--type", "callers")):
        assert (row["stall_us"], row["cum_stall_us"]) == (STALL_US * row["samples"], STALL_US * row["cum_samples"])
    chosen = newer("report", "new.pex", "--flat", "--columns", "procedure,stall", "--format", "csv")
    assert sum(float(row["stall_us"]) for row in csv.DictReader(chosen.splitlines())) == total_us
    for options in ("--flat", "--source"):
        assert "stall" in newer("report", "new.pex", *options.split(), "--sort", "stall").partition("\n\n")[2], options

    newer("run", "ALLJOBPROF", "--quiet", "--output", "again.pex", *job)
    both_us = total_us + STALL_US * sum(row["samples"] for row in rows("--flat", collection="again.pex"))
    newer("merge", "new.pex", "again.pex", "--output", "twice.pex")
    summed = newer("query", "twice.pex", "SELECT sum(stall_us) FROM samples", "--format", "csv")
    assert float(summed.split()[-1]) == both_us
    compared = json.loads(newer("compare", "new.pex", "twice.pex", "--metric", "stall", "--format", "json"))
    assert (compared["total"]["base"], compared["total"]["new"]) == (total_us, both_us)

    def exported(to, *options):
        newer("export", "new.pex", "--to", to, "--output", to, *options)
        return pex.cwd / to

    assert sum(readers.folded(exported("folded", "--metric", "stall")).values()) == total_us
    [profile] = json.loads(exported("speedscope", "--metric", "stall").read_text())["profiles"]
    assert profile["endValue"] == 1000 * total_us
    assert f"totals: {1000 * total_us} " in exported("callgrind", "--metric", "stall").read_text()
    assert b"stall" in gzip.decompress(exported("pprof").read_bytes())
    with closing(sqlite3.connect(exported("sqlite"))) as database:
        assert database.execute("SELECT sum(stall_us) FROM statements").fetchone() == (pytest.approx(total_us),)
    newer("view", "new.pex", "--no-open", "--output", "page.html")
    stored = (pex.cwd / "twice.pex").read_bytes()
    assert (b"inline.stall" in stored, b"label.shift" in stored) == (True, True)

    # A release that does not know the metric opens the file, and its own files have the metric absent.
    assert sum(row["samples"] for row in pex.report("new.pex", "--flat")["rows"]) == samples
    pex("run", "ALLJOBPROF", "--quiet", "--output", "old.pex", *job)
    assert {row["stall_us"] for row in rows("--flat", collection="old.pex")} == {None}
    newer("merge", "new.pex", "old.pex", "--output", "mixed.pex")
    assert "stall_us is left out, because old.pex did not measure it" in " ".join(newer("report", "mixed.pex").split())
