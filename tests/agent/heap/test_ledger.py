"""The heap's totals: they are exact, however the job runs or ends, and whatever else was lost."""

import json
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

import pytest

from pex.records.reader import read_collection
from tests.runtimes.native.toolchain import need

PROGRAMS = Path(__file__).with_name("programs")
FIGURES = ("allocations", "bytes", "frees", "peak_bytes", "unfreed_bytes")
MB = 1_000_000


@pytest.fixture
def program(built):
    return lambda name: built(PROGRAMS / f"{name}.c", "gcc -O0 -w")


def by_procedure(pex, collection):
    sums = defaultdict(Counter)
    for row in pex.report(collection, "--type", "heap")["rows"]:
        sums[row["procedure"]].update({name: row[name] for name in FIGURES})
    return sums


def collect(pex, *command, definition="MEMORY", **options):
    return by_procedure(pex, pex.collect(*command, definition=definition, **options).collection)


def figures(sums):
    return [sums[name] for name in FIGURES]


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "*STATS", "dtaorg": "*HIER", "heap": True},
        {"type": "*STATS", "dtaorg": "*FLAT", "heap": True},
        {"type": "*TRACE", "trctype": ["*HEAP"], "maxstg": 500},
        {"type": "*TRACE", "stgevt": ["*ALLOC"], "maxstg": 500, "trcfull": "*WRAP"},
    ],
    ids=["tree", "flat", "full trace", "ring of allocations"],
)
def test_each_function_has_what_the_program_counts(pex, program, keys):
    outcome = pex.collect(program("mixes"), definition=pex.define(**keys))
    sums = by_procedure(pex, outcome.collection)
    counted = [list(map(int, line.split())) for line in outcome.process.stdout.splitlines()]
    assert [figures(sums[name]) for name in ("plain", "zeroed", "resized")] == counted


@pytest.mark.slow
def test_totals_and_peak_are_dhats(pex, program):
    pex.plainly(need("valgrind"), "--tool=dhat", "--dhat-out-file=dhat.json", program("mixes"), check=True)
    points = json.loads((pex.cwd / "dhat.json").read_text())["pps"]
    ours = sum(collect(pex, program("mixes")).values(), Counter())
    keys = {"allocations": "tbk", "bytes": "tb", "peak_bytes": "gb", "unfreed_bytes": "eb"}
    assert {name: ours[name] for name in keys} == {name: sum(at[key] for at in points) for name, key in keys.items()}


@pytest.mark.parametrize("keys", [{"type": "*STATS", "heap": True}, {"type": "*TRACE", "trctype": ["*HEAP"]}])
def test_a_late_leak_is_found_after_the_trace_has_filled(pex, keys):
    sums = collect(pex, sys.executable, PROGRAMS / "leaks_late.py", definition=pex.define(maxstg=5000, **keys))
    loading = sums["load"] + sums["load.<locals>.<listcomp>"]
    assert loading["bytes"] >= 20_000 * sys.getsizeof(bytes(1000))
    assert loading["unfreed_bytes"] == loading["peak_bytes"] < 1000
    assert 0 <= sums["spike"]["peak_bytes"] - 200 * MB < 1000
    assert 0 <= sums["leak"]["unfreed_bytes"] - 50 * sys.getsizeof(bytes(MB)) < 10_000


def test_the_peak_is_of_all_jobs_and_an_inherited_block_stays_the_parents(pex, program):
    sums = collect(pex, program("pool"))
    assert figures(sums["parent"]) == [1, 5 * MB, 0, 5 * MB, 5 * MB]
    assert figures(sums["child"]) == [3, 60 * MB, 3, 60 * MB, 0]


@pytest.mark.parametrize("ending", ["exit", "kill", "exec"])
@pytest.mark.parametrize(("last", "at_peak"), [(25, (5, 30)), (35, (40, 0))])
def test_a_job_that_has_gone_has_no_part_in_a_later_peak(pex, program, ending, last, at_peak):
    sums = collect(pex, program("pool"), ending, last)
    assert (sums["parent"]["peak_bytes"], sums["child"]["peak_bytes"]) == (at_peak[0] * MB, at_peak[1] * MB)
    assert sums["child"]["unfreed_bytes"] == (0 if ending == "exec" else 70 * MB)


@pytest.mark.usefixtures("public")
def test_workers_that_become_another_user_share_their_parents_peak(pex, program):
    sums = collect(pex, program("pool"), "kill", 25, "as nobody")
    assert figures(sums["parent"]) == [2, 30 * MB, 1, 5 * MB, 5 * MB]
    assert figures(sums["child"]) == [3, 70 * MB, 0, 30 * MB, 70 * MB]


def test_the_peak_of_two_users_programs_is_their_highest_sum(pex, program, public):
    sums = collect(pex, shutil.copy(program("pool"), public), "users")
    assert (sums["parent"]["peak_bytes"], sums["child"]["peak_bytes"]) == (25 * MB, 30 * MB)


def test_threads_that_trade_blocks_fork_and_end(pex, program):
    sums = collect(pex, program("threads"))
    for name, expected in {
        "trade": [400_000, 400_000 * 500, 400_000, 0],
        "in_child": [5120, 5120 * 500, 0, 5120 * 500],
        "brief": [300, 30_000, 300, 0],
        "at_thread_exit": [300, 2100, 0, 2100],
    }.items():
        assert [sums[name][each] for each in FIGURES if each != "peak_bytes"] == expected, name


@pytest.mark.parametrize("pgm", ["", 'pgm = [{procedure = "main"}]'], ids=["hooked handler", "unhooked handler"])
def test_frees_in_a_signal_handler_are_booked(pex, program, pgm):
    (pex.cwd / (definition := "handler.toml")).write_text(f'type = "*STATS"\nheap = true\n{pgm}')
    sums = sum(collect(pex, program("interrupted"), definition=definition).values(), Counter())
    for_handler = sums["allocations"] - 500_000
    assert for_handler > 10
    assert figures(sums) == [sums["frees"], 500_000 * 24 + for_handler * 200, sums["allocations"], 224, 0]


def test_paths_are_folded_when_storage_is_short_and_totals_stay(pex, program):
    outcome = pex.collect(
        program("many_paths"), definition=pex.define(type="*STATS", dtaorg="*HIER", heap=True, maxstg=1000)
    )
    sums, paths = by_procedure(pex, outcome.collection), 2**15
    assert figures(sums["keeps"]) == [paths, 10 * paths, 0, 10 * paths, 10 * paths]
    assert figures(sums["frees"]) == [paths, 100 * paths, paths, 0, 0]
    assert figures(sums["spikes"]) == [1, 5 * MB, 1, 5 * MB, 0]
    assert any(
        "storage for the heap's call paths" in warning for warning in read_collection(outcome.collection).warnings
    )


@pytest.fixture
def obeys(puppet, program):
    return [program("obeys"), *puppet.command()[-2:]]


def test_a_killed_job_shows_what_it_held(pex, puppet, obeys):
    runner = puppet.run("MEMORY", "--output", "killed.pex", command=obeys)
    puppet("make 100000")
    puppet("free 30000")
    puppet.process.kill()
    assert runner.wait() == 137
    assert figures(by_procedure(pex, "killed.pex")["make"]) == [100_000, 4_800_000, 30_000, 4_800_000, 3_360_000]


def test_a_block_that_is_freed_during_a_suspension_is_no_leak(pex, puppet, obeys):
    puppet.start("paused", "MEMORY", command=obeys)
    puppet("make 1000")
    pex("suspend", "paused")
    puppet("free 400")
    puppet("make 5000")
    pex("resume", "paused")
    puppet("free 5000")
    puppet("make 10")
    pex("stop", "paused")
    assert figures(by_procedure(pex, "paused")["make"]) == [1010, 48_480, 400, 48_000, 610 * 48]


def test_growth_has_what_was_held_at_each_point(pex, puppet, obeys):
    """A point between an order and its answer may have any part of that step."""
    runner = puppet.run("MEMORY", "--output", "steps.pex", command=obeys)
    began = time.monotonic()
    for order in ("make 1000", "make 2000", "free 2500"):
        puppet(order)
        time.sleep(max(0.2, time.monotonic() - began))  # Each stage has a share of the points, however slow the job is.
    puppet.finish()
    runner.wait()
    query = "SELECT sum(live_bytes) AS held FROM heap_history GROUP BY time_us ORDER BY time_us"
    points = [
        row["held"] for row in json.loads(pex.in_process("query", "steps.pex", query, "--format", "json"))["rows"]
    ]
    assert [held for held, run in groupby(points) if held and len(list(run)) > 1] == [48_000, 144_000, 24_000]


def test_the_ledgers_time_counts_as_overhead(pex, program):
    """Only `churn` has hooks, so the time on the job's own clock is the ledger's, but for glibc's tenth."""
    (pex.cwd / "churn.toml").write_text('type = "*STATS"\nheap = true\npgm = [{procedure = "churn"}]')
    outcome = pex.collect(program("churns"), definition="churn.toml")
    assert by_procedure(pex, outcome.collection)["churn"]["allocations"] == 2_000_000
    assert outcome["churn"]["cum_cpu_us"] < int(outcome.process.stdout) / 2


def test_a_tight_sandbox_does_not_kill_the_job_for_the_ledgers_system_calls(pex, program):
    outcome = pex.unnoticed(program("sandboxed"), definition="MEMORY")
    assert by_procedure(pex, outcome.collection)["before"]["unfreed_bytes"] == 1000


def private_bytes(process):
    memory = process.memory_info()
    return memory.rss - memory.shared


def test_the_table_of_live_blocks_shrinks_with_them(puppet, obeys):
    puppet.start("shrinks", "MEMORY", command=obeys)
    before = private_bytes(puppet.process)
    puppet("make 3000000")
    assert private_bytes(puppet.process) - before < 3_000_000 * (64 + 20)
    puppet("free 3000000")
    assert private_bytes(puppet.process) - before < 6 * MB


@pytest.mark.slow
def test_attaching_twice_and_the_job_gets_its_memory_back(pex, puppet, obeys):
    with subprocess.Popen(obeys) as job:
        try:
            puppet.meet()
            puppet("make 500")
            for name in ("first", "second"):
                before = private_bytes(puppet.process)
                pex("start", name, "MEMORY", "--pid", job.pid)
                puppet("free 200")
                puppet("make 1000000")
                pex("stop", name)
                assert private_bytes(puppet.process) - before < 1_000_000 * 64 + 2 * MB
                assert not [at.path for at in puppet.process.memory_maps() if "pexplore-" in at.path]
                assert figures(by_procedure(pex, name)["make"]) == [MB, 48 * MB, 0, 48 * MB, 48 * MB]
        finally:
            job.kill()
