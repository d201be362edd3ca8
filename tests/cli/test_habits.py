"""What all commands have in common: help, completion, pipes, colour and progress."""

import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress

import click
import pytest
from click.shell_completion import ShellComplete

from pex.cli.main import COMMANDS
from pex.cli.main import pex as commands
from pex.records.writer import write_collection
from tests.analysis.build import call, collection
from tests.command import PEX
from tests.runtimes.native.toolchain import need

WORK = """
from pex.cli import progress
from pex.cli.options import say
from pex.model.progress import tracked
progress.show_progress()
list(tracked(range(4), "Short"))
progress.LONG_S = 0
for _ in tracked(range(4), "Long"): pass
say("Done.")
"""


@pytest.fixture
def stocked(pex):
    """A library with the collections NIGHT and NOON, the session LOOK and the definition MINE."""
    pex.in_process("define", "MINE")
    (pex.library / "sessions" / "LOOK").mkdir()
    for name, calls in (("NIGHT", 1), ("NOON", 2)):
        write_collection(collection(call("f", calls=calls)), pex.library / "collections" / f"{name}.pex", replace=False)
    (pex.cwd / "near.pex").touch()
    pex.env["PATH"] = f"{os.path.dirname(PEX)}:{pex.env['PATH']}"
    yield pex
    (pex.library / "sessions" / "LOOK").rmdir()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_with_real_options(name, pex):
    examples = pex.in_process(name, "--help").partition("Example")[2].partition("Options:")[0]
    lines = [line.strip().split("  ")[0] for line in examples.splitlines() if f"pex {name}" in line]
    assert lines
    command = commands.get_command(click.Context(commands), name)
    assert f"{name} {command.get_short_help_str(120)}" in " ".join(pex.in_process("--help").split())
    options = {option for each in command.params for option in each.opts}
    for line in lines:
        assert {word for word in line.partition(" -- ")[0].split() if word.startswith("--")} <= options


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("run call", {"CALLTRACE", "CALLTREE"}),
        ("start NEW mi", {"MINE"}),
        ("start L", set()),
        ("show mi", {"MINE"}),
        ("stop ''", {"LOOK"}),
        ("report n", {"NIGHT", "NOON", "near.pex"}),
        ("compare NIGHT no", {"NOON"}),
        ("merge NIGHT no", {"NOON"}),
        ("export ni", {"NIGHT"}),
        ("remove definition ''", {"MINE"}),
        ("remove collection ''", {"NIGHT", "NOON"}),
        ("report sub/", {"file"}),
        ("report --library nowhere N", {"file"}),
        ("report --library ''", {"dir"}),
        ("run MINE -- ./pa", {"file"}),
        ("report --format j", {"json"}),
    ],
)
def test_candidates(line, expected, stocked, monkeypatch):
    monkeypatch.setenv("PEXPLORE_LIBRARY", str(stocked.library))
    monkeypatch.chdir(stocked.cwd)
    *words, typed = shlex.split(line)
    items = ShellComplete(commands, {}, "pex", "").get_completions(words, typed)
    assert {item.value if item.type == "plain" else item.type for item in items} == expected


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        ("bash", 'source ./c; COMP_WORDS=(pex stop l) COMP_CWORD=2; _pex_completion pex; echo "${COMPREPLY[@]}"'),
        (
            "zsh",
            "compdef() {}; compadd() { echo ${(P)@[-1]} }; source ./c; words=(pex stop l) CURRENT=3 _pex_completion",
        ),
        ("fish", "source ./c; complete -C 'pex stop l'"),
    ],
)
def test_a_real_shell_completes(shell, script, stocked):
    need(shell)
    (stocked.cwd / "c").write_text(stocked.in_process("completion", shell))
    result = stocked.plainly(shell, "-c", script, env={"HOME": str(stocked.cwd)})
    assert (result.stdout.split(), result.stderr) == (["LOOK"], "")


@pytest.mark.parametrize(
    ("line", "status"),
    [("--help", 0), ("check nothing MINE", 2), ("compare NIGHT NOON --metric calls --fail-over 5", 1)],
)
def test_a_closed_pipe_leaves_the_status_alone(line, status, stocked):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert subprocess.call([PEX, *line.split()], stdout=closed, stderr=closed, env=stocked.env) == status


def on_terminal(command, env):
    ours, theirs = pty.openpty()
    streams, shown = dict.fromkeys(("stdin", "stdout", "stderr"), theirs), b""
    with subprocess.Popen(["setsid", "--ctty", "--wait", *command], env=env | {"TERM": "xterm"}, **streams):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:
            while more := screen.read(4096):
                shown += more
    return shown.decode()


def test_no_color(stocked):
    command = [PEX, "compare", "NIGHT", "NOON", "--metric", "calls"]
    assert "\x1b[31m" in on_terminal(command, stocked.env | {"NO_COLOR": ""})
    plain = on_terminal(command, stocked.env | {"NO_COLOR": "1"})
    assert "+100.0%" in plain and "\x1b" not in plain


def test_progress_is_only_for_long_work_on_a_terminal(pex):
    command = [sys.executable, "-c", WORK]
    shown = on_terminal(command, pex.env)
    assert shown.startswith(f"\rLong {'█' * 6}{'░' * 18}  25%")
    assert shown.endswith("\r\x1b[Kpex: Done.\r\n")
    assert pex.plainly(*command).stderr == "pex: Done.\n"
