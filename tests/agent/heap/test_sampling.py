"""The sampled heap, and the heap of a profile. Each bound is six standard deviations of the sampling itself."""

import json
import sys
from collections import Counter, defaultdict
from math import expm1, sqrt
from pathlib import Path
from statistics import mean

import psutil
import pytest

from tests.collectors.samples.toil import Toiler
from tests.command import wait_until
from tests.runner.attach.job import refusal

PROGRAMS = Path(__file__).with_name("programs")
MEAN, DEVIATIONS = 4096, 6
FIGURES = ("allocations", "bytes", "peak_bytes", "unfreed_blocks", "unfreed_bytes")
MADE = {
    "empty": (1_000_000, 0),
    "tiny": (400_000, 24),
    "zeroed": (40_000, 300),
    "near_the_mean": (8000, 5000),
    "aligned": (8000, 1024),
    "large": (8, 1_000_000),
}
"""The blocks of sampled_uses.c and their size. A quarter of them are never freed."""


@pytest.fixture
def program(built):
    return built(PROGRAMS / "sampled_uses.c", "gcc -O2 -g -w -fno-builtin -fomit-frame-pointer -pthread")


def define(pex, type="*PROFILE", heap=MEAN, **keys):
    pex.may_lose_cpu = True  # The books of the CPU have their own tests.
    return pex.define(type=type, heap=heap, **keys)


def rows_of(pex, collection, *options):
    return pex.report(collection, "--type", "heap", *options)["rows"]


def by_procedure(pex, collection):
    sums = defaultdict(Counter)
    for row in rows_of(pex, collection):
        sums[row["procedure"]].update({name: row[name] for name in FIGURES})
    return sums


def deviation(blocks, size):
    """Of the estimated number of blocks. Rounding a weight adds a variance of a quarter at most."""
    chance = -expm1(-(size + 1) / MEAN)
    return sqrt(blocks * ((1 - chance) / chance + min(0.25, 1 / chance - 1)))


def about(blocks, size, each=1):
    return pytest.approx(blocks * each, abs=DEVIATIONS * deviation(blocks, size) * each)


def assert_made(found, blocks, size):
    assert (found["allocations"], found["bytes"]) == (about(blocks, size), about(blocks, size, size))
    assert (found["unfreed_blocks"], found["unfreed_bytes"]) == (about(blocks / 4, size), about(blocks / 4, size, size))


@pytest.mark.parametrize("type", ["*PROFILE", "*STATS"])
def test_blocks_and_bytes_are_unbiased_at_every_size_even_after_a_kill(pex, program, type):
    found = by_procedure(
        pex, pex.collect(program, "sizes", "kill", definition=define(pex, type), status=137).collection
    )
    for name, (blocks, size) in MADE.items():
        assert_made(found[name], blocks, size)
    assert found["resized"]["unfreed_bytes"] == about(20_000, 700, 700)
    spread = DEVIATIONS * (deviation(20_000, 100) + deviation(20_000, 700))
    assert found["resized"]["allocations"] == pytest.approx(40_000, abs=spread)


def test_profile_tracks_every_block_with_its_line(pex, program):
    collection = pex.collect(program, "sizes", definition=define(pex, heap=True)).collection
    found = by_procedure(pex, collection)
    for name, (blocks, size) in MADE.items():
        assert (found[name]["allocations"], found[name]["unfreed_bytes"]) == (blocks, blocks * size // 4)
    [row] = [row for row in rows_of(pex, collection, "--by", "statement") if row["procedure"] == "resized"]
    assert "realloc" in (PROGRAMS / "sampled_uses.c").read_text().splitlines()[row["line"] - 1]


def test_stack_leads_through_a_signal_and_a_realigned_frame(pex, program):
    collection = pex.collect(program, "handler", definition=define(pex)).collection
    path = [row["procedure"] for row in rows_of(pex, collection, "--tree", "--all") if row["cum_bytes"] >= 1_000_000]
    ours = ["main", "interrupted", "in_handler"]
    assert [name for name in path if name in ours] == ours


def test_threads_are_sampled(pex, program):
    found = by_procedure(pex, pex.collect(program, "threads", definition=define(pex)).collection)
    assert_made(found["zeroed"], 25 * 40_000, 300)


def test_margins_of_forked_children_cover_the_truth_as_often_as_they_say(pex, program):
    """A 95% margin that was half as wide would cover 67% of the time, and one twice as wide would have a mean of 3.9
    deviations. Children that shared their random numbers would all have one estimate."""
    rows = rows_of(pex, pex.collect(program, "children", definition=define(pex)).collection, "--by", "job")
    rows = [row for row in rows if row["bytes"] > 100_000]
    assert (len(rows), len({row["bytes"] for row in rows}) > 20) == (100, True)
    truths = [("bytes", "margin_bytes", 4000, 1024), ("unfreed_bytes", "unfreed_margin_bytes", 1000, 1024)]
    for column, margin, blocks, each in [*truths, ("allocations", "allocations_margin", 4000, 1)]:
        covered = mean(abs(row[column] - blocks * each) <= row[margin] for row in rows)
        assert covered >= 0.95 - DEVIATIONS * sqrt(0.95 * 0.05 / len(rows))
        assert mean(row[margin] for row in rows) == pytest.approx(1.96 * deviation(blocks, 1024) * each, rel=0.05)


@pytest.mark.slow
def test_peak_of_a_steady_heap_is_not_its_luckiest_estimate(pex, program):
    """The highest of a run's 500 independent estimates would be over three deviations too high."""
    runs, definition = 9, define(pex)
    collections = [pex.collect(program, "steady", definition=definition).collection for _ in range(runs)]
    peak = mean(by_procedure(pex, each)["steady"]["peak_bytes"] for each in collections)
    assert peak == pytest.approx(4000 * 250, abs=DEVIATIONS * deviation(4000, 250) * 250 / sqrt(runs))


def assert_held(pex, outcome):
    found = by_procedure(pex, outcome.collection)
    for name, (blocks, size) in json.loads(outcome.process.stdout).items():
        assert found[name]["unfreed_bytes"] == about(blocks, size // max(blocks, 1), size // max(blocks, 1)), name
    assert found["dropped"]["allocations"] == about(200_000, sys.getsizeof(bytes(100)))


@pytest.mark.parametrize("type", ["*PROFILE", "*STATS"])
def test_python_is_sampled(pex, python, type):
    assert_held(pex, pex.unnoticed(python, PROGRAMS / "sampled_uses.py", definition=define(pex, type)))


@pytest.mark.slow
@pytest.mark.parametrize("option", ["dev", "tracemalloc"])
def test_python_with_a_layer_over_its_allocator_is_sampled(pex, option):
    outcome = pex.unnoticed(sys.executable, "-X", option, PROGRAMS / "sampled_uses.py", definition=define(pex))
    assert by_procedure(pex, outcome.collection)["small"]["unfreed_blocks"] >= 20_000 - DEVIATIONS * deviation(
        20_000, 133
    )


def visit(pex, pid, definition, work):
    """One session with a running job, which is released afterwards."""
    started = pex("start", "LOOK", definition, "--pid", pid)
    if f"Joined pid {pid}." not in started.stderr:
        wait_until(lambda: any(each.path.endswith("/procedures") for each in psutil.Process(pid).memory_maps()))
    work()
    pex("stop", "LOOK", "--output", "visit.pex", "--replace")
    assert not [each.path for each in psutil.Process(pid).memory_maps() if each.path.endswith((".heap", "/procedures"))]
    return by_procedure(pex, "visit.pex")


def test_running_job_is_sampled_and_then_tracked_in_full(pex, program):
    job = Toiler(program)
    assert_made(visit(pex, job.pid, define(pex), lambda: job("sizes"))["tiny"], *MADE["tiny"])
    assert visit(pex, job.pid, define(pex, heap=True), lambda: job("sizes"))["tiny"]["allocations"] == 400_000
    assert job.finish() == 0


SERVANT = """
import ctypes, os, sys

def grow(size=100):
    return b"x" * size

name, held = ctypes.pythonapi._PyMem_GetCurrentAllocatorName, []
name.restype = ctypes.c_char_p
first = name()
for order in sys.stdin:
    while order == "grow\\n" and len(held.append(grow()) or held) % 20_000:
        pass
    print(int(name() == first) if order == "plain\\n" else os.getpid(), flush=True)
"""


@pytest.mark.slow
@pytest.mark.parametrize("heap", [MEAN, True])
def test_running_python_gets_its_allocator_back(pex, python, heap):
    job = Toiler(python, "-c", SERVANT)
    for _ in range(2):
        found = visit(pex, job.pid, define(pex, heap=heap), lambda: job("grow"))
        assert found["grow"]["unfreed_blocks"] == (20_000 if heap is True else about(20_000, 133))
        job("grow")
        assert job("plain")
    assert job.finish() == 0


def test_new_is_sampled_once(pex, built):
    found = by_procedure(pex, pex.collect(built(PROGRAMS / "sampled_new.cpp"), definition=define(pex)).collection)
    assert sum(each["unfreed_bytes"] for each in found.values()) == about(50_000, 400, 400)


def test_profile_of_all_jobs_refuses_the_heap(pex):
    assert "sets `heap`, but with no job named" in refusal(
        pex, "start", "LOOK", define(pex), under=["unshare", "--map-root-user", "-pf", "--mount-proc"]
    )
