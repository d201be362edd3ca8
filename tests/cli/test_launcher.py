"""The compiled `pex` command hands on what Python's start would lose."""

import os
import shutil
import signal
import subprocess
import sys
from signal import SIGCHLD, SIGPIPE, SIGXFSZ

import pytest

from pex.process.launcher import is_launcher
from tests.command import PEX

SHOW = "grep", "SigIgn", "/proc/self/status"


def ignoring(*numbers):
    return lambda: [signal.signal(number, signal.SIG_IGN) for number in numbers]


def ignored_in(output):
    mask = int(output.partition("SigIgn:")[2].split()[0], 16)
    return {number for number in (SIGCHLD, SIGPIPE, SIGXFSZ) if mask >> number - 1 & 1}


@pytest.mark.parametrize("ignored", [{SIGPIPE}, {SIGXFSZ}, {SIGCHLD}, {SIGCHLD, SIGPIPE, SIGXFSZ}])
def test_ignored_signals_are_inherited(pex, ignored):
    assert ignored_in(pex.unnoticed(*SHOW, preexec_fn=ignoring(*ignored)).process.stdout) == ignored


def test_a_background_command_inherits_them(pex):
    said = pex("start", "BACK", "CALLTREE", "--", *SHOW, preexec_fn=ignoring(SIGPIPE))
    assert ignored_in(said.stdout) == {SIGPIPE}


def test_a_stale_note_is_neither_believed_nor_handed_on(pex):
    run = pex.collect("sh", "-c", "env; grep SigIgn /proc/self/status", env={"PEXPLORE_LAUNCHER": "1000 pex"})
    assert (ignored_in(run.process.stdout), "PEXPLORE_LAUNCHER" in run.process.stdout) == (set(), False)


def test_the_module_runs_a_command_with_the_default_actions(pex):
    said = pex.plainly(sys.executable, "-m", "pex", "run", "CALLTREE", "-q", "--", *SHOW, check=True)
    assert ignored_in(said.stdout) == set()


def test_it_keeps_its_name_through_links(pex):
    (pex.cwd / "first").symlink_to(PEX + "plore")
    (pex.cwd / "bin").mkdir()
    (pex.cwd / "bin/explore").symlink_to("../first")
    path = {"PATH": f"bin:{os.defpath}"}
    assert pex.plainly("explore", "--help", env=path).stdout.startswith("Usage: explore ")
    parent = "sh", "-c", "cat /proc/$PPID/comm"
    assert pex.plainly("explore", "run", "MYSTATS", "-q", "--", *parent, env=path).stdout == "explore\n"


def test_an_installed_link_into_a_cache_finds_the_script_beside_it(pex):
    (pex.cwd / "cache").mkdir()
    cached = shutil.copy(PEX, pex.cwd / "cache")
    alone = pex.plainly(cached, "--version")
    assert (alone.returncode, alone.stderr.endswith("Install pex again.\n")) == (2, True)
    (pex.cwd / "pex").symlink_to(cached)
    shutil.copy(os.path.join(os.path.dirname(PEX), "_pex"), pex.cwd)
    assert pex.plainly("./pex", "--version").stdout.startswith("pex ")


def test_it_is_told_from_a_namesake_before_python_starts(pex):
    shutil.copy(shutil.which("cat"), pex.cwd / "pex")
    with subprocess.Popen([pex.cwd / "pex"], stdin=subprocess.PIPE) as job:
        assert not is_launcher(job.pid, "pex")
        (pex.cwd / "_pex").touch()
        assert is_launcher(job.pid, "pex")
