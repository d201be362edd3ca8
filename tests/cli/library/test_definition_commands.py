"""`pex check`, `show`, `list definitions` and `remove definition`, as a user runs them."""

import json
import sys

SHIPPED = [
    "ALLJOBPROF",
    "CALLTRACE",
    "CALLTREE",
    "DISKTRACE",
    "HEAPEVENTS",
    "LOCKTRACE",
    "MEMORY",
    "MYSTATS",
    "PGMPROF",
    "SERVICE",
]


def test_check_goes_through_all_the_files(pex):
    (pex.cwd / "bad.toml").write_text('dtaorg = "*HEIR"')
    (pex.cwd / "good.toml").write_text('type = "profile"')
    assert pex("check", "good.toml", *SHIPPED).stdout.count("is a valid") == 1 + len(SHIPPED)
    result = pex("check", "bad.toml", "missing.toml", "good.toml", status=2)
    assert result.stdout == "good.toml: GOOD is a valid *PROFILE definition.\n"
    assert "bad.toml:1: dtaorg" in result.stderr
    assert "no file missing.toml" in result.stderr


def test_what_show_prints_is_the_same_definition(pex):
    text = pex("show", "disktrace").stdout
    assert 'dskevt = "*ALL"\n' in text
    assert pex("show", "/dev/stdin", input=text).stdout == text


def test_list_goes_on_past_a_bad_file_and_keeps_text_harmless(pex):
    folder = pex.cwd / "definitions"
    folder.mkdir()
    (folder / "bad.toml").write_text("type = ")
    (folder / "loud.toml").write_text('text = "\\u001b[2J"')
    result = pex("list", "definitions")
    rows = {line.split()[0]: line for line in result.stdout.splitlines()[2:]}
    assert sorted(rows) == sorted([*SHIPPED, "BAD", "LOUD"])
    assert "not valid" in rows["BAD"]
    assert "\\x1b[2J" in rows["LOUD"]
    assert "bad.toml" in result.stderr


def test_list_as_json(pex):
    rows = json.loads(pex("list", "definitions", "--format", "json").stdout)["definitions"]
    assert [(row["name"], row["place"]) for row in rows] == [(name, "shipped") for name in SHIPPED]


def test_remove_touches_only_the_library(pex):
    local = pex.cwd / "definitions" / "mine.toml"
    local.parent.mkdir()
    local.write_text('type = "*STATS"')
    pex("define", "payroll")
    assert "outside the library" in pex("remove", "definition", "mine", status=2).stderr
    assert "is a path" in pex("remove", "definition", local, status=2).stderr
    assert "shipped" in pex("remove", "definition", "mystats", status=2).stderr
    assert "Did you mean PAYROLL?" in pex("remove", "definition", "payrol", status=2).stderr
    pex("remove", "definition", "Payroll")
    pex("show", "payroll", status=2)
    assert local.exists()


def test_only_what_reads_a_definition_imports_pydantic(pex):
    def imports_pydantic(*arguments):
        return "pydantic" in pex.plainly(sys.executable, "-X", "importtime", *arguments, check=True).stderr

    assert imports_pydantic("-m", "pex", "run", "CALLTREE", "--name", "DONE", "--quiet", "--", "true")
    pex("start", "LIVE", "CALLTREE", "--", "sh", "-c", "exec sleep 60 >/dev/null 2>&1")
    pex("define", "MINE")
    commands = ["--help", "list sessions", "list collections", "report DONE", "remove definition MINE"]
    assert [command for command in commands if imports_pydantic("-m", "pex", *command.split())] == []
    assert not imports_pydantic("-c", "import pex; pex.open('DONE')")
