"""Sampling jobs that are already running, and steering such sessions."""

import psutil
import pytest

from tests.collectors.samples.toil import BURN, define, save
from tests.command import wait_until
from tests.puppet import has_ended
from tests.runner.attach.job import refusal, runner_of


def await_job(pex, job):
    """The runner finds one that is no child of another in its own time."""
    wait_until(
        lambda: job.pid in {each.pid for each in save(pex, "snapshot").collection.jobs if each.method.name != "OUTSIDE"}
    )


def test_by_pid_with_suspensions_and_a_snapshot(pex, start_toiler):
    job = start_toiler()
    pex("start", "LOOK", define(pex), "--pid", job.pid, "--suspended")
    job("third:50")
    pex("resume", "LOOK")
    job("first:150")
    save(pex, "snapshot").assert_burned(first=150, second=0, third=0)
    pex("suspend", "LOOK")
    job("third:50")
    pex("resume", "LOOK")
    job("thread:100"), job("fork:100")
    samples = save(pex)
    samples.assert_burned(first=150, second=200, third=0)
    assert (samples.names, samples.info["complete"]) == (["toiler", "toiler"], True)
    assert samples.collection.jobs[0].usage["cpu"] / 1e6 == pytest.approx(265, abs=30)
    assert not [each for each in psutil.Process(job.pid).memory_maps() if "libpex" in each.path]
    assert job.finish() == 0


def test_running_python_where_tracing_is_forbidden(pex, start_job, forbidden):
    job = start_job()
    job(f"exec({BURN!r}, globals())")
    pex("start", "LOOK", define(pex), "--pid", job.pid, under=forbidden)
    job("burn()")
    save(pex).assert_burned(burn=200)
    assert job.is_untouched()


def test_running_native_job_where_tracing_is_forbidden(pex, start_toiler, forbidden):
    job = start_toiler()
    pex("start", "LOOK", define(pex), "--pid", job.pid, under=forbidden)
    job("first:100")
    samples = save(pex)
    samples.assert_burned(first=0, **{"(not seen)": 100})
    assert "Without perf events, that takes a dynamically linked command that pex launches" in samples.warnings


def test_duration_ends_it_and_the_job_carries_on(pex, start_toiler):
    job = start_toiler()
    pex("start", "LOOK", define(pex), "--pid", job.pid, "--duration", "0.3s")
    wait_until((pex.library / "sessions" / "LOOK" / "ended").exists)
    samples = save(pex)
    assert samples.info["elapsed_us"] >= 300_000
    assert 0.1 < samples.ms("main", "cum_wait_samples") * 1000 / samples.info["elapsed_us"] < 1.1
    assert (samples.info["samples"], samples.info["complete"], job("first:1")) == (0, True, job.pid)


def test_killed_runner(pex, start_toiler):
    job = start_toiler()
    pex("start", "LOOK", define(pex), "--pid", job.pid)
    job("first:150")
    pex("suspend", "LOOK")
    (runner := runner_of(pex)).kill()
    wait_until(lambda: has_ended(runner) and pex.session_state("LOOK").endswith("(no runner)"))
    assert "nothing else takes samples" in refusal(pex, "resume", "LOOK")
    job("second:20")
    samples = save(pex)
    samples.assert_burned(first=150, second=0)
    assert ("The sampler was killed" in samples.warnings, samples.info["complete"]) == (True, False)


def test_killed_runner_of_a_job_with_timers(pex, puppet, toiler, forbidden):
    areas = pex.keep_areas_in_sight()
    pex.env["PATH"] = f"{toiler.parent}:{pex.env['PATH']}"
    runner = puppet.run(define(pex), "--name", "LOOK", under=forbidden)
    assert puppet("os.system('toiler first:150')") == 0
    runner.kill(), runner.wait()
    rings = set(areas.rglob("*.ring"))
    assert puppet("os.system('toiler second:20')") == 0
    assert set(areas.rglob("*.ring")) == rings
    save(pex).assert_burned(first=150, second=0)
    assert puppet("sum(range(10**6)) > 0")


def test_held_up_sampler_counts_what_it_lost(pex, start_toiler):
    job = start_toiler()
    pex("start", "LOOK", define(pex, interval=0.1), "--pid", job.pid)
    job("third:20")
    (runner := runner_of(pex)).suspend()
    job("first:200")
    runner.resume()
    job("third:20")
    info = save(pex).info
    assert info["lost"] > 1000
    assert info["samples"] + info["lost"] == pytest.approx(2400, rel=0.25)


def test_by_name_now_and_later(pex, namespace, start_toiler):
    early, other = start_toiler("payroll_a", namespace), start_toiler("billing", namespace)
    pex("start", "LOOK", define(pex, job="payroll*"))
    await_job(pex, late := start_toiler("payroll_b", namespace))
    early("first:100"), late("fork:100"), other("third:50")
    samples = save(pex)
    samples.assert_burned(first=100, second=100, third=0)
    assert samples.names == ["payroll_a", "payroll_b", "payroll_b"]


def test_all_jobs_with_hundreds_idle(pex, namespace, start_toiler):
    crowd, job = start_toiler("crowd", namespace), start_toiler("busy", namespace)
    crowd("idle:200")
    pex("start", "LOOK", "ALLJOBPROF")
    job("first:300")
    samples = save(pex)
    assert (samples.names.count("crowd"), samples.names.count("busy")) == (201, 1)
    assert 150 < samples.ms("first") + samples.info["lost"] < 1000
    assert samples.ms("first") > 30
    assert samples.ms("obey", "cum_wait_samples") > 200 * 100
