"""Finding definitions by name and by path, and what the shipped ones say."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from pex.cli.main import pex
from pex.definition.lookup import SHIPPED, definition_files, find_definition
from pex.definition.model import KEYS
from pex.definition.toml import parse
from pex.definition.validation import mistake_in
from pex.library import Library
from pex.model.errors import PexError


def list_definitions(library):
    result = CliRunner().invoke(pex, ["list", "definitions", "--format=json", f"--library={library.root}"])
    return json.loads(result.stdout)["definitions"]


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("definitions").mkdir()
    library = Library(tmp_path / "library")
    library.create()
    return library


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MYSTATS", {"type": "*STATS", "hierarchical": False}),
        ("CALLTREE", {"type": "*STATS", "hierarchical": True, "builtins": False}),
        ("PGMPROF", {"type": "*PROFILE", "whole_stacks": False, "interval_ms": 1}),
        ("ALLJOBPROF", {"type": "*PROFILE", "whole_stacks": True, "interval_ms": 1}),
        ("CALLTRACE", {"type": "*TRACE", "events": {"call", "return", "exception"}}),
        ("DISKTRACE", {"type": "*TRACE", "events": {"open", "read", "write", "sync"}}),
        ("HEAPEVENTS", {"type": "*TRACE", "events": {"alloc", "free", "gc"}, "max_storage_kb": 100_000}),
    ],
)
def test_shipped(library, name, expected):
    definition = find_definition(name.lower(), library)
    assert (definition.name, definition.jobs, definition.programs) == (name, (), ())
    assert {attribute: getattr(definition, attribute) for attribute in expected} == expected


def test_the_examples_in_shipped_comments_are_valid():
    comments = "\n".join(re.findall("^#.*", "".join(path.read_text() for path in SHIPPED.iterdir()), re.MULTILINE))
    examples = re.findall(r'(\w+) = ([\["].*[\]"])', comments)
    assert len(examples) >= 8
    for keyword, value in examples:
        assert mistake_in(KEYS[keyword], parse(f"x = {value}", origin=keyword)["x"]) is None


def test_local_comes_before_the_library_and_that_before_shipped(library):
    (library.definitions / "CALLTREE.toml").write_text('text = "library"')
    assert find_definition("CallTree", library).text == "library"
    Path("definitions/calltree.TOML").write_text('text = "local"')
    assert find_definition("CallTree", library).text == "local"
    listed = [(row["place"], row["hidden"]) for row in list_definitions(library) if row["name"] == "CALLTREE"]
    assert listed == [("local", False), ("library", True), ("shipped", True)]


def test_a_definition_is_found_by_its_dfn_too(library):
    Path("definitions/broken.toml").write_text("= =")
    Path("definitions/nightly.toml").write_text('dfn = "payroll"')
    assert find_definition("PAYROLL", library) == find_definition("nightly", library)
    assert "PAYROLL" in [row["name"] for row in list_definitions(library)]


def test_a_program_does_not_hide_the_definition_of_its_name(library):
    Path("calltree").write_text('text = "file"')
    assert find_definition("calltree", library).hierarchical
    assert find_definition("./calltree", library).text == "file"


def test_two_files_with_one_name_are_refused(library):
    Path("definitions/pay.toml").write_text('text = "a"')
    Path("definitions/PAY.toml").write_text('text = "b"')
    with pytest.raises(PexError, match="share the name PAY"):
        find_definition("pay", library)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("caltree", "Did you mean CALLTREE"),
        ("mystats.toml", "no file mystats.toml. Did you mean MYSTATS"),
        ("zzz", "pex list definitions"),
        ("", "no definition"),
        ("x" * 5000, "no definition"),
        ("definitions/", "Is a directory"),
    ],
    ids=lambda text: text[:20],
)
def test_a_miss(library, reference, message):
    with pytest.raises(PexError, match=message):
        find_definition(reference, library)


def test_the_source_trees_definitions_count_as_shipped(library, monkeypatch):
    monkeypatch.chdir(SHIPPED.resolve().parent)
    assert {file.location for file in definition_files(library)} == {"shipped"}
