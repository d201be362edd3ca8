"""The causes of waiting, and the time of garbage collection."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from pex.model.metrics import WAIT_CAUSES
from tests.command import PEX, PROGRAMS, wait_until
from tests.running import start_job  # noqa: F401

ORGANISATIONS = pytest.mark.parametrize("definition", ["CALLTREE", "MYSTATS"])
SLACK_US = 3000


def causes(row, prefix=""):
    return {cause: row[f"{prefix}wait_{cause}_us"] for cause in WAIT_CAUSES}


def blocked(row, prefix="cum_"):
    """The row's waits, but for those that a busy machine or another thread may add to any."""
    return {cause: time for cause, time in causes(row, prefix).items() if cause not in ("runqueue", "gil")}


def assert_only(row, cause, prefix="cum_"):
    waits = blocked(row, prefix)
    assert waits[cause] > 0.8 * sum(waits.values()) > 0, str(causes(row, prefix))


def assert_causes_add_up(outcome):
    owners = (*outcome.jobs, *outcome.rows("--type", "task", "--by", "thread"))
    for rows, prefix in ((outcome.flat, "inline_"), (outcome.flat, "cum_"), (owners, "")):
        for row in (row for row in rows if row.get("method", "hooks") == "hooks"):
            assert sum(causes(row, prefix).values()) == pytest.approx(row[f"{prefix}wait_us"], abs=1e-4), row


def collect_known_waits(pex, python, seconds, threads, **options):
    """Also returns the most that a hypervisor may have taken meanwhile, which the program would take for blocking."""
    before = psutil.cpu_times().steal
    outcome = pex.collect(python, PROGRAMS / "known_waits.py", seconds, threads, **options)
    return outcome, (psutil.cpu_times().steal - before + 1 / os.sysconf("SC_CLK_TCK")) * 1e6


def check_against_kernel(outcome, stolen, *, is_alone):
    """With several threads, a thread's time on the run queue is known, but not after which wake-up it came."""
    for name, true in json.loads(outcome.process.stdout).items():
        found = causes(outcome[name], "cum_")
        if true["cause"] == "runqueue":
            assert 0 < found["runqueue"] == pytest.approx(outcome[name]["cum_wait_us"], rel=0.02), found
        else:
            slack = SLACK_US + (0 if is_alone else true["queued"] + found["gil"] * (true["cause"] != "gil"))
            assert found[true["cause"]] == pytest.approx(true["blocked"], abs=0.1 * true["blocked"] + slack + stolen), (
                name,
                found,
                true,
            )
    assert_causes_add_up(outcome)


@ORGANISATIONS
def test_each_wait_of_one_thread_has_the_kernels_length(pex, definition):
    outcome, stolen = collect_known_waits(pex, sys.executable, "0.06", "alone", definition=definition)
    check_against_kernel(outcome, stolen, is_alone=True)
    job = causes(next(job for job in outcome.jobs if job["ppid"] is None))
    assert job["network"] >= outcome["reads_socket"]["cum_wait_network_us"] * 0.9


def test_the_gil_is_told_from_other_locks(pex, python):
    outcome, stolen = collect_known_waits(pex, python, "0.1", "threads")
    check_against_kernel(outcome, stolen, is_alone=False)
    assert outcome["computes"]["cum_wait_lock_us"] == 0
    assert_only(outcome["takes_lock"], "lock")


@pytest.mark.slow
def test_a_sleep_does_not_swallow_the_wait_for_a_processor(pex):
    """The job has the lowest priority on a processor that another keeps busy, so each wake-up is late."""
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            program = "import os, time\nos.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))\n"
            program += "def naps():\n for _ in range(60): time.sleep(0.003)\nnaps()"
            row = pex.collect(*pinned, sys.executable, "-c", program)["naps"]
        finally:
            rival.kill()
    assert row["inline_wait_sleep_us"] == pytest.approx(180_000, rel=0.1)
    assert row["inline_wait_runqueue_us"] == pytest.approx(row["inline_wait_us"] - 180_000, abs=18_000)


@pytest.mark.parametrize("words", [[], ["waitid"]])
def test_a_program_that_waits_only_for_its_children(pex, built, words):
    outcome = pex.collect(built(PROGRAMS / "only_reaps.c", "gcc -O0"), *words, definition="CALLTREE")
    assert_only(outcome["reap"], "child")


@pytest.mark.parametrize("kind", ["*STATS", "*TRACE"])
def test_native_waits(pex, built, kind):
    program = built(PROGRAMS / "known_waits.c", "gcc -O0", "-D_GNU_SOURCE", "-pthread")
    keys = {"dtaorg": "*HIER"} if kind == "*STATS" else {"trctype": "*CALLRTN"}
    outcome = pex.collect(program, definition=pex.define(type=kind, pgm=["known_waits"], **keys))
    for cause in ("pipe", "network", "lock", "sleep", "child"):
        assert_only(outcome[f"for_{cause}"], cause, "inline_")
    assert_only(outcome["for_timer"], "sleep")
    three = blocked(outcome["for_three"], "inline_")
    assert [three["sleep"], three["lock"]] == pytest.approx([50_000, 50_000], rel=0.5)
    assert three["pipe"] > 0
    if int(outcome.process.stdout) > 100:  # The file system may be one in memory.
        assert_only(outcome["for_pages"], "disk")
    assert_causes_add_up(outcome)


def all_sleep(process):
    return all(psutil.Process(thread.id).status() == psutil.STATUS_SLEEPING for thread in process.threads())


def check_open_waits(pex, command, definition, *, attaches):
    prefix = [] if attaches else [PEX, "run", definition, "--quiet", "--name", "OPEN", "--"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*prefix, *command], cwd=pex.cwd, env=pex.env, **pipes) as started:
        assert started.stdout.readline() == b"ready\n"
        job = psutil.Process(started.pid)
        job = (
            job if attaches else max(job.children(recursive=True), key=lambda each: str(command[-1]) in each.cmdline())
        )
        wait_until(lambda: all_sleep(job))
        if attaches:
            pex("start", "OPEN", definition, "--pid", str(job.pid))
        time.sleep(0.2)
        pex("snapshot", "OPEN", "--output", "so-far")  # It reads the threads' CPU time, which a kill takes away.
        if attaches:
            pex("stop", "OPEN")
        job.kill()
    outcome = pex.outcome("OPEN")
    rows = [row for row in outcome.flat if row["procedure"].startswith("for_")]
    assert len(rows) >= 4
    for row in rows:
        assert_only(row, row["procedure"].removeprefix("for_"))
    assert_causes_add_up(outcome)


@pytest.mark.slow
@pytest.mark.usefixtures("start_job")
@pytest.mark.parametrize(("definition", "attaches"), [("CALLTREE", True), ("MYSTATS", False)])
def test_python_waits_that_never_end(pex, python, definition, attaches):
    check_open_waits(pex, [python, PROGRAMS / "stays_blocked.py"], definition, attaches=attaches)


@pytest.mark.usefixtures("start_job")
@pytest.mark.parametrize(("definition", "attaches"), [("MYSTATS", True), ("CALLTREE", False)])
def test_native_waits_that_never_end(pex, built, definition, attaches):
    program = built(PROGRAMS / "known_waits.c", "gcc -O0", "-D_GNU_SOURCE", "-pthread")
    check_open_waits(pex, [program, "for-good"], definition, attaches=attaches)


def check_collections(outcome):
    row = outcome["build"]
    assert row["inline_gc_us"] == pytest.approx(float(outcome.process.stdout), rel=0.15)
    assert row["inline_gc_us"] <= row["inline_cpu_us"]
    assert outcome["rests"]["cum_gc_us"] == 0
    assert max(each["cum_gc_us"] for each in outcome.named("<module>")) > row["inline_gc_us"]


def test_garbage_collection_is_charged_to_the_path_that_set_it_off(pex, python):
    check_collections(pex.collect(python, PROGRAMS / "collects_garbage.py"))


def test_garbage_collection_in_a_flat_collection(pex):
    check_collections(pex.collect(sys.executable, PROGRAMS / "collects_garbage.py", definition="MYSTATS"))


@pytest.mark.every_python
@pytest.mark.parametrize("builtins", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_wait_for_a_child_with_a_time_limit(pex, python, builtins):
    program = "import subprocess\ndef convert(): subprocess.run(['sleep', '0.2'], timeout=60)\nconvert()"
    row = pex.collect(python, "-c", program, definition=pex.define(dtaorg="*HIER", builtins=builtins))["convert"]
    assert (row["cum_wait_sleep_us"], row["cum_wait_child_us"] > 0) == (0, True)
