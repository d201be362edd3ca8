"""However the program ends, its status is kept and nothing is lost."""

import sys

import pytest

from tests.command import PROGRAMS

ENDS_BADLY = PROGRAMS / "ends_badly.py"


@pytest.mark.slow
@pytest.mark.parametrize(("end", "status"), [("exit", 3), ("raise", 1), ("_exit", 0), ("exec", 4)])
def test_ends_by_itself(pex, end, status):
    outcome = pex.unnoticed(sys.executable, ENDS_BADLY, end, status=status)
    assert outcome.calls("f") == 1000
    assert outcome["g"]["cum_cpu_us"] > 40_000
    assert [job["exit_status"] for job in outcome.jobs] == [status]
    outcome.assert_whole()


def test_keyboard_interrupt(pex, python):
    outcome = pex.unnoticed(python, ENDS_BADLY, "interrupt", status=130)
    assert (outcome.calls("f"), outcome["g"]["unfinished"]) == (1000, 0)


@pytest.mark.slow
@pytest.mark.parametrize("definition", ["CALLTREE", "MYSTATS"])
@pytest.mark.parametrize(("end", "number"), [("term", 15), ("kill", 9), ("segv", 11), ("abrt", 6)])
def test_killed_inside_a_function(pex, definition, end, number):
    outcome = pex.unnoticed(sys.executable, ENDS_BADLY, end, status=128 + number, definition=definition)
    assert (outcome["f"]["calls"], outcome["f"]["unfinished"]) == (1000, 0)
    assert (outcome["g"]["calls"], outcome["g"]["unfinished"]) == (1, 1)
    assert 40_000 < outcome["g"]["cum_cpu_us"] < 1_000_000
    assert not outcome.header["complete"]
    assert f"killed by SIG{end.upper()}" in outcome.warnings


def test_killed_child_of_a_shell(pex):
    outcome = pex.collect("sh", "-c", '"$@"; exit 0', "sh", sys.executable, ENDS_BADLY, "kill")
    assert (outcome.calls("f"), outcome["g"]["unfinished"]) == (1000, 1)
    assert (outcome.job("ends_badly.py")["exit_status"], outcome.header["complete"]) == (137, False)


def test_killed_in_a_long_stretch_with_no_calls(pex):
    program = (
        "import os, time\n"
        "def g():\n"
        "    time.sleep(0.2)\n"
        "    end = time.thread_time() + 0.2\n"
        "    while time.thread_time() < end: pass\n"
        "    os.kill(os.getpid(), 9)\n"
        "g()"
    )
    row = pex.collect(sys.executable, "-c", program, status=137)["g"]
    assert 180_000 < row["inline_cpu_us"] < 300_000
    assert row["inline_wait_us"] > 150_000


def test_failed_exec_is_not_an_end(pex):
    program = (
        "import os, work\n"
        "try: os.execv('./junk', ['junk'])\n"
        "except OSError as error: print(error)\n"
        "work.call_f(3); os.write(os.open('file', os.O_WRONLY | os.O_CREAT), b'12345')"
    )
    (pex.cwd / "junk").write_bytes(b"\x7fELF" + bytes(100))
    (pex.cwd / "junk").chmod(0o755)
    (pex.cwd / "tries.py").write_text(program)
    outcome = pex.unnoticed(sys.executable, "-B", "tries.py", env={"PYTHONPATH": str(PROGRAMS)})
    assert outcome.calls("f") == 3
    assert [(job["job"], job["write_bytes"]) for job in outcome.jobs] == [("tries.py", 5)]
    outcome.assert_whole()


def test_code_run_by_signals_the_collector_and_exit(pex, python):
    outcome = pex.collect(python, "-X", "dev", PROGRAMS / "runs_at_odd_times.py")
    counts, *last_words = outcome.process.stdout.splitlines()
    handled, spins = map(int, counts.split())
    assert (last_words, outcome.process.stderr) == (["at exit", "last"], "")
    assert [outcome.calls(name) for name in ("handler", "spin", "Cycle.__del__")] == [handled, spins, spins]
    assert outcome.calls("at_exit") == 1
    outcome.assert_whole()
