"""Steering a session from another terminal: start, suspend, resume, snapshot and stop."""

import os
import select
import subprocess
import sys

import pytest

from tests.command import PATIENCE_S, PEX, wait_until


def test_whole_life_of_a_session(pex, puppet, python):
    areas = pex.keep_areas_in_sight()
    puppet.start("night", "CALLTREE", command=puppet.command(python, "-X", "dev"))
    puppet("call_f(1), burn(0.1), start_held_thread()")
    pex("snapshot", "NIGHT", "--output", "first.pex")
    pex("suspend", "NIGHT")
    puppet("call_f(10), burn(0.3)")
    assert pex.session_state("NIGHT") == "suspended"
    pex("resume", "NIGHT")
    puppet("call_f(100), burn(0.1)")
    pex("stop", "NIGHT")
    assert puppet("call_f(1000), in_child.__name__, os.system('exit 0')") == [None, "in_child", 0]
    puppet.finish()
    assert puppet.output.count("\n") == 1

    first, last = pex.outcome("first.pex"), pex.outcome("NIGHT")
    assert (first.calls("f"), first["serve"]["unfinished"], last.calls("f")) == (1, 1, 101)
    assert 180_000 < last["burn"]["cum_cpu_us"] < 280_000
    assert (last["serve"]["calls"], last["held"]["calls"]) == (1, 1)
    assert last.tree["<module>/serve/<module>/call_f/f"]["calls"] == 101
    for name in ("serve", "held"):
        assert 100_000 < last[name]["cum_elapsed_us"] <= last.header["elapsed_us"]
    last.assert_whole()
    assert (list(areas.iterdir()), pex.session_state("NIGHT")) == ([], None)


def test_start_suspended_and_fork_meanwhile(pex, puppet, python):
    """A thread of the agent's would make CPython warn at the fork."""
    puppet.start("LATE", "MYSTATS", "--suspended", command=puppet.command(python, "-W", "always"))
    assert puppet("call_f(1), burn(0.3), in_child(10), time.sleep(0.25), in_child(10)") == [None, None, 0, None, 0]
    pex("resume", "LATE")
    assert puppet("call_f(100), in_child(1000)") == [None, 0]
    pex("stop", "LATE")
    outcome = pex.outcome("LATE")
    assert (outcome.calls("f"), outcome.calls("burn"), outcome["serve"]["calls"]) == (1100, 0, 0)
    assert len(outcome.jobs) == 2
    assert sum(job["cpu_us"] for job in outcome.jobs) < 250_000
    assert puppet.output.count("\n") == 1


def test_busy_threads_across_many_suspensions(pex, puppet, python):
    puppet.start("BUSY", "CALLTREE", command=puppet.command(python, "-X", "dev"))
    puppet("[threading.Thread(target=keep_calling).start() for _ in range(2)]")
    wait_until(lambda: puppet("len(callers)") == 2)
    for command in ("suspend", "resume") * 2 + ("stop",):
        pex(command, "BUSY")
    puppet("release.set()")
    puppet.finish()
    outcome = pex.outcome("BUSY")
    assert [path for path in outcome.tree if path.endswith("/f")] == [
        path for path in outcome.tree if path.endswith("Thread.run/keep_calling/call_f/f")
    ]
    assert (outcome["keep_calling"]["calls"], puppet.output.count("\n")) == (2, 1)
    assert 0 < outcome["keep_calling"]["cum_elapsed_us"] <= 2 * outcome.header["elapsed_us"]
    assert outcome.calls("f") > 0


def test_job_ends_while_suspended(pex, puppet, python):
    puppet.start("QUIET", "MYSTATS", command=puppet.command(python, "-X", "dev"))
    puppet("call_f(3)")
    pex("suspend", "QUIET")
    puppet("call_f(10)")
    puppet.finish()
    wait_until(lambda: pex.session_state("QUIET") == "ended")
    outcome = pex.outcome("QUIET")
    assert (outcome.calls("f"), puppet.output.count("\n")) == (3, 1)
    outcome.assert_whole()


def test_duration_saves_and_the_job_carries_on(pex, puppet):
    puppet.start("BRIEF", "MYSTATS", "--duration", "500ms")
    wait_until(lambda: pex.session_state("BRIEF") == "ended")
    assert puppet("in_child(3)") == 0
    assert "has ended" in pex("suspend", "BRIEF", status=2).stderr
    pex("stop", "BRIEF", "--output", "brief.pex")
    outcome = pex.outcome("brief.pex")
    assert outcome.header["elapsed_us"] >= 500_000
    assert (outcome.calls("f"), [job["ended"] for job in outcome.jobs]) == (0, [False])


def test_discard_and_mistakes(pex, puppet):
    puppet.start("ONE", "MYSTATS")
    (pex.cwd / "taken").write_text("mine")
    for arguments, message in [
        (["start", "one", "MYSTATS", "--", "true"], "already a session"),
        (["resume", "ONE"], "already collecting"),
        (["suspend", "TWO"], "no session TWO"),
        (["snapshot", "ONE", "--output", "taken"], "--replace"),
        (["stop", "ONE", "--output", "taken"], "--replace"),
        (["stop", "ONE", "--output", "absent/file"], "Cannot write"),
    ]:
        assert message in pex(*arguments, status=2).stderr
    assert ((pex.cwd / "taken").read_text(), pex.session_state("ONE")) == ("mine", "collecting")
    pex("stop", "ONE", "--discard")
    assert puppet("in_child(1)") == 0
    assert pex.library_files() == []


def test_replace(pex):
    pex("run", "MYSTATS", "--name", "SAME", "--", "true")
    for begin in (["run", "MYSTATS", "--name", "same"], ["start", "same", "MYSTATS"]):
        assert "--replace" in pex(*begin, "--", "touch", "ran", status=2).stderr
    assert not (pex.cwd / "ran").exists()
    pex("start", "SAME", "MYSTATS", "--replace", "--", "false")
    pex("stop", "SAME")
    assert pex.outcome("SAME").header["command"] == "false"


def test_run_is_stopped_from_elsewhere(pex, puppet):
    runner = puppet.run("MYSTATS", "--name", "RUN")
    puppet("call_f(3)")
    pex("stop", "RUN")
    puppet.send("call_f(10), sys.exit(4)")
    assert (runner.wait(PATIENCE_S), puppet.output, pex.outcome("RUN").calls("f")) == (4, "", 3)


def test_runner_holds_none_of_the_callers_descriptors(pex, puppet):
    reader, writer = os.pipe()
    command = ["sh", "-c", 'exec "$@" > /dev/null 2>&1', "sh", *puppet.command()]
    pex("start", "APART", "MYSTATS", "--", *command, pass_fds=[writer], timeout=PATIENCE_S)
    puppet.meet()
    os.close(writer)
    assert select.select([reader], [], [], PATIENCE_S)[0]
    os.close(reader)


def test_start_with_closed_standard_streams(pex, puppet):
    pex("start", "MUTE", "MYSTATS", "--", *puppet.command(), preexec_fn=lambda: os.closerange(0, 3))
    puppet.meet()
    puppet("call_f(3)")
    assert pex.session_state("MUTE") == "collecting"
    pex("stop", "MUTE")
    assert pex.outcome("MUTE").calls("f") == 3


def test_python_built_on_an_old_system_runs_sessions(pex, puppet):
    """conda-forge's has no `os.pidfd_open`, and its `os.posix_spawn` cannot begin a login session."""
    lacking = "import os, runpy, sys; [vars(os).pop(name, 0) for name in ('pidfd_open', 'posix_spawn')]"
    python = sys.executable, "-c", f"{lacking}; del sys.argv[0]; runpy.run_module('pex', run_name='__main__')"
    puppet.start("OWN", "MYSTATS", under=python)
    pid = puppet.process.pid
    assert os.getsid(pid) == pid
    pex("stop", "OWN")
    pex("start", "JOINED", "MYSTATS", "--pid", pid, under=python)
    puppet("call_f(3)")
    pex("stop", "JOINED")
    assert pex.outcome("JOINED").calls("f") == 3


def test_session_lasts_until_the_last_orphan_ends(pex, puppet):
    """After a raw fork the agent says nothing of the child, as of one that has not had a processor yet."""
    fork, go_on = "ctypes.CDLL(None).syscall(57)", "time.sleep(0.4) or os.execv(sys.argv[1], sys.argv[1:])"
    program = f"import ctypes, os, sys, time; os._exit(0) if {fork} else {go_on}"
    puppet.start("ORPHAN", "MYSTATS", command=[sys.executable, "-c", program, *puppet.command()])
    assert pex.session_state("ORPHAN") == "collecting"
    puppet("call_f(3)")
    puppet.finish()
    wait_until(lambda: pex.session_state("ORPHAN") == "ended")
    assert pex.outcome("ORPHAN").calls("f") == 3


def test_of_two_stops_at_once_one_saves(pex, puppet):
    puppet.start("RACE", "MYSTATS")
    puppet("call_f(3)")
    stops = [subprocess.Popen([PEX, "stop", "RACE"], env=pex.env, stderr=subprocess.PIPE) for _ in range(2)]
    assert not any(b"Traceback" in stop.communicate()[1] for stop in stops)
    assert sorted(stop.returncode for stop in stops) == [0, 2]
    assert pex.outcome("RACE").calls("f") == 3


@pytest.mark.parametrize(
    ("definition", "command", "message"),
    [
        ("MYSTATS", "no-such-program", "command not found"),
        ("MYSTATS", "./plain", "not executable"),
        ("MYSTATS", "./astray", "interpreter"),
    ],
)
def test_refused_plainly(pex, definition, command, message):
    areas = pex.keep_areas_in_sight()
    (pex.cwd / "plain").write_text(f"#!{sys.executable}")
    (pex.cwd / "astray").write_text("#!/no/such/interpreter\n")
    (pex.cwd / "astray").chmod(0o755)
    for begin in (["run", definition], ["start", "NEVER", definition]):
        [line] = pex(*begin, "--", command, status=2).stderr.splitlines()
        assert message in line
    assert [*pex.library_files(), *areas.iterdir()] == []


def test_the_runner_sleeps_between_its_rounds(pex, puppet):
    """One that spins never gives up the processor of its own accord."""
    puppet.start("IDLE", "MYSTATS")
    runner = puppet.process.parent()
    before = runner.num_ctx_switches().voluntary
    wait_until(lambda: runner.num_ctx_switches().voluntary >= before + 10)
