"""Sampling a launched command: its endings, children, intervals and selections."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.collectors.samples.toil import BURN, Samples, define, run
from tests.command import PEX


@pytest.fixture(params=["as allowed", "forbidden"])
def under(request, forbidden):
    return forbidden if request.param == "forbidden" else []


def test_threads_forks_and_execs(pex, toiler, under):
    shutil.copy(toiler, pex.cwd / "heir")
    orders = ["first:150", "thread:100", "fork:100", "sleep:100", "exec", "./heir", "third:100", "exit:3"]
    samples = run(pex, toiler, *orders, under=under, status=3)
    samples.assert_burned(first=150, second=200, third=100)
    assert samples.ms("usleep", "cum_wait_samples") > 30
    assert (samples.names, samples.info["complete"]) == (["heir", "toiler"], True)
    assert samples.collection.jobs[0].exit_status == 3
    assert not under or samples.info["method"] == "CPU timers in the job, as perf events are forbidden"


def test_exec_by_another_thread_than_the_first(pex, toiler):
    samples = run(pex, toiler, "thread-exec", toiler, "third:100")
    samples.assert_burned(second=100, third=100)
    assert samples.info["samples"] < 270


def test_more_jobs_than_descriptors(pex, toiler):
    under = ["sh", "-c", 'ulimit -n 64; exec "$@"', "sh"]
    samples = run(pex, toiler, "first:50", "idle:80", "first:100", under=under)
    assert (len(samples.names), samples.process.stderr) == (81, "")
    assert "Raise `ulimit -n`" in samples.warnings
    assert samples.ms("first") + samples.ms("(not seen)") + samples.info["lost"] > 90


def test_no_system_call_is_cut_short(pex, toiler, forbidden):
    samples = run(pex, toiler, "nap:200", keys={"interval": 0.1}, under=forbidden)
    assert (samples.process.stdout, samples.process.stderr) == ("", "")
    assert samples.ms("nap") > 20


def test_python_where_tracing_is_forbidden(pex, forbidden):
    samples = run(pex, sys.executable, "-S", "-c", BURN + "burn()", under=forbidden)
    samples.assert_burned(burn=200)
    assert "perf events are forbidden" in samples.info["method"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_killed_job_keeps_its_samples(pex, toiler, number):
    samples = run(pex, toiler, "first:150", f"raise:{number:d}", status=128 + number)
    samples.assert_burned(first=150)
    assert (samples.collection.jobs[0].exit_status, samples.info["complete"]) == (128 + number, False)
    assert f"was killed by {number.name}" in samples.warnings


def test_block_leaves_out_the_samplers_own_time(pex):
    script = f"""{BURN}
import pex
with pex.collect("{define(pex, interval=0.1)}", output="saved.pex"):
    burn()
"""
    result = pex.plainly(sys.executable, "-c", script)
    assert (result.returncode, result.stderr) == (0, "")
    samples = Samples(pex.cwd / "saved.pex")
    assert samples.ms("burn") > 20
    [job], threads = samples.collection.jobs, samples.collection.threads
    assert "pex sampler" not in {thread.name for thread in threads}
    assert 180e6 < job.usage["cpu"] < sum(thread.usage["cpu"] for thread in threads) + 80e6


def test_ctrl_c(pex, toiler):
    command = [PEX, "run", define(pex), "--quiet", "--output", "saved.pex", "--", toiler]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(
        ["env", "--default-signal=INT", *command], cwd=pex.cwd, env=pex.env, start_new_session=True, **pipes
    ) as process:
        process.stdin.write(b"first:150\n")
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    Samples(pex.cwd / "saved.pex").assert_burned(first=150)


def test_shortest_interval(pex, toiler):
    samples = run(pex, toiler, "first:150", keys={"interval": 0.1})
    samples.assert_burned(first=150)
    assert samples.info["rate_asked_hz"] == 10_000


def test_longest_interval_gives_too_few_samples(pex, toiler):
    samples = run(pex, toiler, "first:900", keys={"interval": 200})
    assert 2 <= samples.info["samples"] + samples.info["lost"] <= 7
    assert "Too few samples" in pex("report", samples.path).stdout


@pytest.mark.parametrize(
    "keys", [{"task": "worker"}, {"trigger": "toiler *ALL work"}, {"job": "toiler"}], ids=lambda keys: next(iter(keys))
)
def test_rate_is_that_of_what_was_selected(pex, toiler, keys):
    shutil.copy(toiler, pex.cwd / "other")
    samples = run(pex, "sh", "-c", f"./other first:300; {toiler} thread:100; exit", keys=keys)
    samples.assert_burned(first=0, second=100)
    assert "job" not in keys or samples.names == ["toiler"]
    info = samples.info
    assert info["rate_achieved_hz"] == pytest.approx(info["readings"] / 0.1, rel=0.5)


def test_jobs_merged_or_apart(pex, toiler):
    for merged, rows in (True, 1), (False, 2):
        samples = run(pex, toiler, "second:80", "fork:80", keys={"mrgjob": merged})
        samples.assert_burned(second=160)
        pids = [row["pid"] for row in samples.rows if row["procedure"] == "second"]
        assert (len(set(pids)), None in pids) == (rows, merged)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_with_short_children(pex, toiler):
    targets = " ".join(f"t{number}" for number in range(16))
    (pex.cwd / "Makefile").write_text(f"all: {targets}\n{targets}:\n\t@{toiler} first:25\n\t@{toiler} exit:0\n")
    samples = run(pex, "make", "-j2", env={"MAKEFLAGS": ""})
    assert samples.names == ["make", *["toiler"] * 32]
    assert 100 < samples.ms("first") < 560
    assert {job.exit_status for job in samples.collection.jobs} == {0}


def test_rings_of_jobs_that_were_never_seen_are_removed(pex, toiler, forbidden):
    areas = pex.keep_areas_in_sight()
    script = f"""
        for turn in $(seq 30); do {toiler} exit:0; done
        for turn in $(seq 200); do set -- {areas}/*/*/*.ring; [ $# -lt 4 ] && exit; sleep 0.1; done; exit 1
    """
    assert run(pex, "sh", "-c", script, keys={"interval": 200}, under=forbidden).names.count("toiler") == 30


def test_maxstg_holds_and_no_sample_goes_missing(pex, toiler):
    areas = pex.keep_areas_in_sight()
    samples = run(pex, "sh", "-c", f"{toiler} wander:300; du -k {areas}/*/samples", keys={"maxstg": 64})
    assert int(samples.process.stdout.split()[0]) <= 72
    assert samples.info["samples"] + samples.info["lost"] > 180
    assert "Raise maxstg (64 KB)" in samples.warnings


def test_full_disk(pex, toiler, small_disk):
    orders = ["first:100", "fill", "small/filler", "wander:100", "exit:3"]
    samples = run(pex, toiler, *orders, under=small_disk("2m"), env={"PEXPLORE_DATA_AREAS": "small"}, status=3)
    assert (samples.process.stdout, samples.process.stderr) == ("", "")
    samples.assert_burned(first=100)
    assert ("No space was left" in samples.warnings, samples.info["complete"]) == (True, False)


def test_no_room_for_a_timers_ring(pex, toiler, small_disk, forbidden):
    under = [*small_disk("400k"), *forbidden]
    samples = run(pex, toiler, "first:100", under=under, env={"PEXPLORE_DATA_AREAS": "small"})
    samples.assert_burned(**{"(not seen)": 100})
    assert ("No space was left" in samples.warnings, samples.info["complete"]) == (True, False)
