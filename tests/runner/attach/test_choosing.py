"""Jobs chosen by name, and all jobs from outside. Each test has a PID namespace of its own."""

import re

import pytest

from pex.records.reader import read_collection
from tests.command import PEX, wait_until
from tests.runner.attach.job import PROGRAMS, refusal, runner_of, stop


@pytest.mark.slow
def test_by_name_now_and_later_with_children(pex, start_named):
    early, other = start_named("payroll_a.py"), start_named("billing.py")
    started = pex("start", "LOOK", pex.define(dtaorg="*HIER", job="payroll*"))
    assert "Jobs that match later will be joined" in started.stderr
    early.await_hooks()
    late = start_named("payroll_b.py")
    late.await_hooks()
    for job in early, late, other:
        job("wanted(1), os.system('exit 3')")
    early.finish()
    outcome = stop(pex)

    assert outcome.calls("wanted") == 2
    assert sorted(row["job"] for row in outcome.jobs) == ["payroll_a.py", "payroll_b.py", "sh", "sh"]
    assert outcome.job("payroll_a.py")["joined_us"] < outcome.job("payroll_b.py")["joined_us"]
    assert re.search(rf"Joined payroll_a.py \[{early.pid}\] at .*payroll_b.py", pex("report", "LOOK").stdout, re.DOTALL)
    assert other.is_untouched()


def test_waits_for_a_job_that_is_only_starting(pex, start_named, python):
    assert "No job matches yet" in pex("start", "LOOK", pex.define(job="nightly")).stderr
    for _ in range(2):
        job = start_named("nightly.py", python)
        job.await_hooks()
        job("wanted(1)")
        job.finish()
    outcome = stop(pex)
    assert (outcome.calls("wanted"), outcome.header["complete"], outcome.header["lost"]) == (2, False, None)
    [warning] = outcome.warnings.splitlines()
    assert "Each of 2 jobs, nightly.py" in warning and "joined after its start" in warning


def test_late_job_states_the_cpu_that_it_had_used(pex, start_named):
    early = start_named("payroll_early.py")
    pex("start", "LOOK", pex.define(job="payroll*"))
    (runner := runner_of(pex)).suspend()
    late = start_named("payroll_late.py")
    before_ns = late("burn(0.1), time.process_time_ns()")[1]
    runner.resume()
    late.await_hooks()
    after_ns = late("time.process_time_ns()")
    late("burn(0.1)")
    warnings = stop(pex).warnings
    jobs = {job.pid: job for job in read_collection(pex.library / "collections" / "LOOK.pex").jobs}
    assert jobs[early.pid].cpu_before_join_ns < 10e6 and "payroll_early" not in warnings
    assert before_ns <= jobs[late.pid].cpu_before_join_ns <= after_ns
    assert f"It had used {jobs[late.pid].cpu_before_join_ns / 1e6:.1f} ms of CPU" in warnings


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["*", "p*"])
def test_own_commands_and_runners_are_left_out(pex, start_named, pattern):
    shell = start_named("pretender.py")
    (pex.cwd / "namesake").mkdir()
    namesake = start_named("namesake/pex")
    pex("start", "OTHER", "MYSTATS")
    pex("start", "LOOK", pex.define(job=pattern))
    run = [PEX, "run", "MYSTATS", "-q", "--library", str(pex.library), "--", "sleep", "0.3"]
    assert shell(f"subprocess.call({run})") == 0
    outcome = stop(pex)
    assert [row["pid"] for row in outcome.jobs if row["job"] == "pex"] == [namesake.pid]
    assert not [row for row in outcome.flat if row.get("module", "").startswith("pex.")]


def test_job_that_takes_a_matching_name_later(pex, start_named):
    job = start_named("wrapper.py")
    (pex.cwd / "payroll.py").write_bytes((pex.cwd / "wrapper.py").read_bytes())
    pex("start", "LOOK", pex.define(job="payroll"))
    job.begin("os.execv(sys.executable, [sys.executable, 'payroll.py'])")
    job.await_hooks()


def test_job_that_starts_while_the_session_is_suspended(pex, start_named):
    pex("start", "LOOK", pex.define(job="payroll"), "--suspended")
    job = start_named("payroll.py")
    job("wanted(1)")
    pex("resume", "LOOK")
    job.await_hooks()
    job("wanted(1)")
    assert stop(pex).calls("wanted") == 1


def test_match_that_cannot_be_entered_is_measured_from_outside(pex, start_named, old_python):
    job = start_named("payroll.py", old_python)
    assert "unsupported Python" in pex("start", "LOOK", pex.define(job="payroll")).stderr
    job("burn(0.05)")
    outcome = stop(pex)
    assert "unsupported Python" in outcome.warnings
    assert (outcome.jobs[0]["method"], outcome.jobs[0]["cpu_us"] >= 50_000) == ("outside", True)
    assert job.is_untouched()


def test_all_jobs_from_outside(pex, start_named):
    busy, idle, brief = start_named("busy.py"), start_named("idle.py"), start_named("brief.py")
    idle("burn(0.2)")
    assert "from outside" in pex("start", "LOOK", "MYSTATS").stderr
    busy("(child := subprocess.Popen(['cat'], stdin=subprocess.PIPE)).pid, start_held('held'), copy_file(300000)")
    brief("burn(0.1)")

    def is_seen():
        pex("snapshot", "LOOK", "--output", "so-far.pex", "--replace")
        return pex.outcome("so-far.pex").job("brief.py")["cpu_us"] >= 100_000

    wait_until(is_seen)
    busy("burn(0.3)")
    brief.finish()
    outcome = stop(pex)

    assert [row["job"] for row in outcome.jobs if row["job"].endswith(".py")] == ["busy.py", "brief.py", "idle.py"]
    top, ended, still = map(outcome.job, ("busy.py", "brief.py", "idle.py"))
    assert top["cpu_us"] >= 300_000 and top["write_bytes"] >= 300_000 and top["peak_memory_bytes"] > 1_000_000
    assert (ended["ended"], ended["cpu_us"] >= 100_000) == (True, True)
    assert (still["cpu_us"] < 50_000, still["wait_us"] > 400_000) == (True, True)
    assert {row["method"] for row in outcome.jobs} == {"outside"}
    tree = [(row["job"], row["depth"]) for row in outcome.rows("--type", "task", "--tree")]
    assert tree[tree.index(("busy.py", 0)) + 1] == ("cat", 1)
    assert sum(row["pid"] == busy.pid for row in outcome.rows("--type", "task", "--by", "thread")) == 2
    for view in ("--flat", "--tree"):
        assert pex("report", "LOOK", view).stdout.endswith(f"pex start LOOK CALLTREE --pid {busy.pid}\n")
    assert not [row for row in outcome.jobs if re.search("pex (start|snapshot|stop)", row["command"])]
    assert busy.is_untouched() and idle.is_untouched()


def test_all_jobs_leaves_out_what_is_used_while_suspended(pex, start_named):
    job = start_named("busy.py")
    pex("start", "LOOK", "MYSTATS", "--suspended")
    job("burn(0.2)")
    pex("resume", "LOOK")
    job("burn(0.05)")
    pex("suspend", "LOOK")
    job("burn(0.2)")
    assert 50_000 <= stop(pex).job("busy.py")["cpu_us"] < 200_000


def test_all_jobs_cannot_select_procedures(pex, namespace):
    assert "`trigger`" in refusal(pex, "start", "LOOK", pex.define(trigger="*ALL *ALL f"))


def test_session_is_stopped_from_another_pid_namespace(pex, start_named):
    """There its pids mean other processes."""
    job = start_named("busy.py")
    pex("start", "LOOK", "MYSTATS")
    pex.plainly("unshare", "-pf", "--mount-proc", "sh", "-c", f"{PEX} stop LOOK; exit", check=True)
    outcome = pex.outcome("LOOK")
    assert (outcome.job("busy.py")["pid"], outcome.job("busy.py")["ended"]) == (job.pid, False)
    assert len({row["pid"] for row in outcome.jobs}) == len(outcome.jobs)


def test_reused_pid_is_another_job(pex, start_named, compile_c):
    first, keeper = start_named("first.py"), start_named("keeper.py")
    pex("start", "LOOK", "CALLTREE", "--pid", first.pid, "--pid", keeper.pid)
    first.await_hooks()
    first("wanted(1)")
    pex("suspend", "LOOK")
    first.finish()
    second = start_named("second.py", under=[compile_c("with_pid", PROGRAMS / "with_pid.c"), str(first.pid)])
    pex("resume", "LOOK")
    second("wanted(1), burn(0.2)")
    outcome = stop(pex)
    assert (outcome.calls("wanted"), sorted(row["job"] for row in outcome.jobs)) == (1, ["first.py", "keeper.py"])
    assert outcome.job("first.py")["cpu_us"] < 200_000
    assert second.pid == first.pid and second.is_untouched()
