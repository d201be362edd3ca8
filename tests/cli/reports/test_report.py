"""`pex report` as a user runs it, on hand-built collections."""

import os
import pty
import subprocess

import pytest

from pex.records.writer import write_collection
from tests.analysis.build import big_collection, call, collection, pick
from tests.command import PEX


@pytest.fixture(autouse=True)
def collections(pex):
    tree = collection(call("main", call("счёт\udcff", calls=3, cpu=30), call("save", wait=10)), warnings=["Mind this."])
    write_collection(tree, pex.cwd / "tree.pex", replace=False)
    write_collection(collection(flat={0: [call("f", cpu=1)]}), pex.cwd / "flat.pex", replace=False)


def test_data_is_flat_by_default_and_a_table_is_the_tree(pex):
    assert pick(pex.report("tree.pex")["rows"], "procedure", "calls") == [("счёт\\xff", 3), ("save", 1), ("main", 1)]
    assert "└─ save" in pex("report", "tree.pex").stdout


def test_the_newest_collection_in_the_library_is_the_default(pex):
    (pex.library / "collections").mkdir(parents=True)
    (pex.cwd / "flat.pex").rename(pex.library / "collections" / "NIGHT.pex")
    assert pick(pex.report()["rows"], "procedure") == pick(pex.report("night")["rows"], "procedure") == [("f",)]


def test_options_reach_the_report(pex):
    options = ("--tree", "--by", "Thread,procedure", "--sort", "wait", "--top", 2, "--columns", "depth,tid,procedure")
    assert pex.report("tree.pex", *options)["rows"] == [
        {"depth": 0, "tid": 100, "procedure": "main"},
        {"depth": 1, "tid": 100, "procedure": "save"},
    ]


@pytest.mark.parametrize("name", ["table", "csv", "json", "markdown"])
def test_output_is_utf8_in_any_locale(pex, name):
    assert "счёт" in pex("report", "tree.pex", "--format", name, env={"LC_ALL": "C", "PYTHONUTF8": "0"}).stdout


def test_csv_leaves_warnings_to_standard_error(pex):
    result = pex("report", "tree.pex", "--format", "csv")
    assert len(result.stdout.splitlines()) == 4
    assert result.stderr == "pex: Mind this.\n"


def test_output_overwrites_only_with_replace(pex):
    assert pex("report", "tree.pex", "--output", "out.txt").stdout == ""
    assert "--replace" in pex("report", "flat.pex", "--output", "out.txt", status=2).stderr
    assert "Call tree" in (pex.cwd / "out.txt").read_text()
    pex("report", "flat.pex", "--output", "out.txt", "--replace")
    assert "Procedures" in (pex.cwd / "out.txt").read_text()


def test_forbid_is_a_gate(pex):
    assert "main" in pex("report", "tree.pex", "--forbid", "sav?", status=1).stdout
    assert "No counted procedure matches drop" in pex("report", "tree.pex", "--forbid", "drop").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("flat.pex --tree", "pex run CALLTREE -- python app.py"),
        ("flat.pex --type callers", 'dtaorg = "*HIER"'),
        ("tree.pex --flat --tree", "Give one of them"),
        ("tree.pex --type profile", "RUN is a *STATS collection"),
        ("tree.pex --type trace", 'type = "*TRACE"'),
        ("tree.pex --type svc", "svc = true"),
        ("tree.pex --by statement", "--by statement needs samples"),
        ("tree.pex --range 10-20", "--range needs samples"),
        ("tree.pex --source", "--source needs samples"),
        ("tree.pex --source-path .", "--source-path needs samples"),
        ("tree.pex --map a.map", "--map needs samples"),
        ("tree.pex --charge-back", "--charge-back needs samples"),
        ("tree.pex --by colour", "--by colour is unknown"),
        ("tree.pex --by job,thread", "two groupings"),
        ("tree.pex --flat --depth 2", "--depth applies only to a tree"),
        ("tree.pex --type callers --tree", "--tree does not apply to the callers report"),
        ("tree.pex --type task --by module", "--by module does not apply to the task report"),
        ("tree.pex --type task --forbid f", "--forbid does not apply to the task report"),
        ("tree.pex --forbid f --top 1", "--top does not apply"),
        ("tree.pex --sort cum_cpu_ms", "Did you mean cum_cpu_us?"),
        ("tree.pex --columns calls,colour", "--columns colour: this report has no such column"),
        ("tree.pex --replace", "--output"),
        ("tree.pex --output tree.pex --replace", "the input itself"),
        ("absent.pex", "neither a file nor a collection"),
    ],
)
def test_refusals_name_the_cause(pex, arguments, message):
    assert message in pex.refusal_in_process("report", *arguments.split())


def test_nan_is_no_percentage(pex):
    result = pex("report", "tree.pex", "--min-percent", "nan", status=2)
    assert ("from 0 to 100" in result.stderr, result.stdout) == (True, "")


def test_a_closed_pipe_ends_quietly(pex):
    write_collection(big_collection(5000), pex.cwd / "big.pex", replace=False)
    command = [PEX, "report", "big.pex", "--tree", "--format", "json"]
    with subprocess.Popen(command, cwd=pex.cwd, env=pex.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as report:
        report.stdout.readline()
        report.stdout.close()
        assert report.stderr.read() == b""
    assert report.returncode == 0


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_is_for_a_terminal_that_wants_it(pex, no_color, coloured):
    screen, terminal = pty.openpty()
    environment = pex.env | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([PEX, "report", "tree.pex"], cwd=pex.cwd, env=environment, stdout=terminal, check=True)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (b"\x1b[" in shown) == coloured
    assert "\x1b[" not in pex("report", "tree.pex").stdout
