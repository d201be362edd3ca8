"""Children run unchanged, and all are collected."""

import os
import sys

import pytest

from tests.command import PEX, PROGRAMS
from tests.pythons import supported_pythons
from tests.runtimes.native.toolchain import need

CALLS_F = ["-c", "def f(): print('called')\nf()"]


@pytest.fixture
def static_child(compile_c):
    return compile_c("static", "-static", PROGRAMS / "static_child.c")


def test_every_way_to_start_a_child(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "starts_children.py", python)
    assert outcome.calls("f") == 12
    assert outcome.job("cat")["exit_status"] == 0
    assert sum(job["ppid"] is None for job in outcome.jobs) == 1
    outcome.assert_whole()


def test_children_of_other_versions(pex):
    pythons = supported_pythons()
    if len({python.minor for python in pythons}) < 2:
        pytest.skip("needs two versions of Python: add one to PEXPLORE_TEST_PYTHONS")
    outcome = pex.unnoticed("sh", "-c", 'for python; do "$python" -c "$0"; done', CALLS_F[1], *pythons)
    assert outcome.calls("f") == len(pythons)
    assert len({job["runtime"] for job in outcome.jobs if job["method"] == "hooks"}) > 1


def test_older_python_gets_a_job_row_and_a_warning(pex, old_python):
    outcome = pex.unnoticed(old_python, "-X", "dev", PROGRAMS / "looks_around.py")
    assert outcome.job("looks_around.py")["method"] == "job level"
    assert f"CPython 3.{old_python.minor}" in outcome.warnings
    assert "3.11 to 3.15" in outcome.warnings


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_apart(pex, python, method):
    outcome = pex.unnoticed(python, PROGRAMS / "workers.py", method, definition=pex.define(mrgjob="*NO"))
    assert sorted(row["calls"] for row in outcome.named("f")) == [5, 10, 10]
    assert len({row["pid"] for row in outcome.named("f")}) == 3
    outcome.assert_whole()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_merged(pex, method):
    outcome = pex.collect(sys.executable, PROGRAMS / "workers.py", method, definition="MYSTATS")
    assert (outcome["f"]["calls"], outcome["f"]["pid"], outcome["child"]["calls"]) == (25, None, 2)


def test_fork_among_busy_threads(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "forks_among_threads.py")
    assert (outcome.calls("f"), outcome.calls("forker"), outcome.header["jobs"]) == (200, 1, 21)
    outcome.assert_whole()


def test_daemon_that_closes_every_descriptor(pex):
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "closes_descriptors.py")
    assert (outcome.process.stdout, outcome.calls("f"), outcome.header["jobs"]) == ("0\n", 7, 3)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_shell_and_its_tools_get_job_rows(pex, shell):
    need(shell)
    script = "env | grep -v ^_= | sort; head -c 5000 /dev/zero > zeros; sleep 0.2; (exit 2); exit 7"
    outcome = pex.unnoticed(shell, "-c", script, status=7)
    [root] = [job for job in outcome.jobs if job["ppid"] is None]
    assert (root["job"], root["exit_status"]) == (shell, 7)
    assert sorted(job["exit_status"] for job in outcome.jobs if job["ppid"] == root["pid"]) == [0, 0, 0, 0, 0, 2]
    assert outcome.job("head")["write_bytes"] == 5000
    assert outcome.job("sleep")["wait_us"] > 150_000
    assert all(job["cpu_us"] > 0 and job["peak_memory_bytes"] > 0 for job in outcome.jobs)


def test_scripts_with_and_without_a_first_line(pex):
    for name, text in {"outer": "./inner; exit 3", "inner": f"#!{sys.executable}\n{CALLS_F[1]}"}.items():
        (pex.cwd / name).write_text(text)
        (pex.cwd / name).chmod(0o755)
    outcome = pex.collect("./outer", status=3)
    assert (outcome.calls("f"), outcome.job("inner")["ppid"]) == (1, outcome.job("outer")["pid"])


@pytest.mark.parametrize(
    "parent",
    [
        [],
        ["sh", "-c", '"$0"; exit $?'],
        [sys.executable, "-c", "import subprocess as s, sys; exit(s.call(sys.argv[1]))"],
    ],
    ids=["pex", "shell", "python"],
)
def test_static_program_gets_a_job_row(pex, static_child, parent):
    job = pex.unnoticed(*parent, static_child, status=6).job("static")
    assert (job["method"], job["exit_status"]) == ("outside", 6)
    assert 45_000 < job["cpu_us"] < 200_000


def test_python_behind_a_static_program(pex, static_child):
    assert pex.unnoticed(static_child, sys.executable, *CALLS_F).calls("f") == 1


def test_child_with_no_descriptor_left_is_reported(pex):
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "loses_access.py")
    assert (outcome.calls("f"), outcome.header["complete"]) == (5, False)
    assert "could not open the session's files" in outcome.warnings


def test_pex_under_pex(pex):
    outer = pex.collect(PEX, "run", "MYSTATS", "--quiet", "--name", "INNER", "--", sys.executable, *CALLS_F)
    assert (outer.process.stdout, outer.process.stderr) == ("called\n", "")
    assert (pex.outcome("INNER").calls("f"), outer.calls("f")) == (1, 0)


def test_children_of_a_sanitized_program(pex, compile_c):
    (pex.cwd / "starts.c").write_text("#include <unistd.h>\nint main(int c, char **v) { execv(v[1], v + 1); }")
    starts = compile_c("starts", "-fsanitize=address", pex.cwd / "starts.c")
    assert pex.collect(starts, sys.executable, "-IS", "-c", "def pay(): pass\npay()").calls("pay") == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to set groups")
def test_peak_memory_of_a_user_in_many_groups(pex):
    """A small child of a large parent reads its peak from /proc, where the list of groups comes first."""
    script = "import os, subprocess; os.setgroups(range(10**9, 10**9 + 500)); subprocess.run('true')"
    assert 100_000 < pex.collect(sys.executable, "-c", script).job("true")["peak_memory_bytes"] < 5_000_000
