"""Which text a collection keeps, and that it is the text that ran."""

import hashlib
import os
import time

import pytest

from pex.model.samples.code import Location, SourceFile
from pex.model.symbol import Symbol, SymbolKind
from tests.symbols.source.sampled import (
    PROGRAMS,
    addr2line,
    addresses_in,
    again,
    build_ledger,
    collection_of,
    copied,
    edit,
    embed,
    extent,
    line_of,
    sampled,
    source,
    statements,
)

SCRIPT = '''\
import functools


@functools.cache
def hot(count):
    text = """
at the margin
"""
    return sum(range(count))


def private():
    return "secret"
'''


def python_sample(path, procedure="hot", first=4, line=9):
    symbol = Symbol(SymbolKind.PYTHON, "app", "app", procedure, str(path), first)
    return collection_of([Location(0, 0, line)], [([0], 1, 0)], symbols=[symbol], sources=[SourceFile(str(path))])


def embedded(path, **options):
    embed(collection := python_sample(path), **options)
    return collection.profile.sources[0]


@pytest.fixture
def script(tmp_path):
    (tmp_path / "app.py").write_text(SCRIPT)
    return tmp_path / "app.py"


def test_only_the_sampled_python_procedure_is_kept(script):
    embed(collection := python_sample(script))
    [file] = collection.profile.sources
    assert file.lines == dict(list(enumerate(SCRIPT.split("\n"), 1))[3:9])
    assert file.digest == hashlib.sha256(SCRIPT.encode()).hexdigest()
    assert (extent(collection, "hot").first_line, extent(collection, "hot").last_line) == (4, 9)


def test_of_a_long_module_only_the_neighbourhood_is_kept(script):
    script.write_text("pass\n" * 500)
    embed(collection := python_sample(script, "<module>", 1, 250))
    assert list(collection.profile.sources[0].lines) == list(range(247, 254))


@pytest.mark.parametrize(
    ("data", "word"),
    [
        (b"\xef\xbb\xbf" + SCRIPT.replace("margin", "поле").replace("\n", "\r\n").encode(), "поле"),
        (SCRIPT.replace("import functools", "# coding: koi8-r").replace("margin", "поле").encode("koi8-r"), "поле"),
        (SCRIPT.replace("margin", "\xff").encode("latin-1"), "\udcff"),
        (SCRIPT.replace("import functools", "# coding: rot13").encode(), "margin"),
        (SCRIPT.replace("import functools", "\f# \u2028").encode(), "margin"),
    ],
)
def test_encodings_and_line_endings(script, data, word):
    script.write_bytes(data)
    assert embedded(script).lines[7] == f"at the {word}"


def test_a_script_that_was_edited_as_it_ran_gives_no_text(script):
    assert embedded(script, edited_after={0: time.time() + 60}).lines
    file = embedded(script, edited_after={0: time.time() - 60})
    assert (file.lines, file.digest) == ({}, "")
    assert "changed while" in file.why_no_text


def test_what_is_not_to_be_read_is_not(script, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to(script)
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(2**30)
    reasons = {
        tmp_path / "pipe": "not a regular file",
        tmp_path / "huge": "at most",
        tmp_path / "link": "not be allowed",
        tmp_path / "gone": "--source-path",
        "<frozen os>": "is no file",
        "app.py": "not recorded",
        "/nul\0": "cannot be read",
    }
    for path, reason in reasons.items():
        file = embedded(path, may_read=lambda path: path != script)
        assert not file.lines and reason in file.why_no_text


@pytest.mark.parametrize(
    ("collecting", "reason", "reporting"),
    [
        ({"keep_text": False}, "source = false", "source_paths"),
        ({"min_cpu_percent": 101}, "--min-cpu", "min_cpu_percent"),
    ],
)
def test_text_that_was_not_kept_is_found_later_unless_it_has_changed(script, collecting, reason, reporting):
    first, second = python_sample(script), python_sample(script)
    for collection in (first, second):
        embed(collection, **collecting)
        assert not source(collection, "app.py").lines and reason in source(collection, "app.py").why_no_text
    options = {reporting: [script.parent] if reporting == "source_paths" else 0}
    assert source(again(first, **options), "app.py").lines[5] == "def hot(count):"
    assert not first.warnings
    script.write_text(SCRIPT.replace("count", "number"))
    assert not source(again(second, **options), "app.py").lines
    assert "hash differs" in second.warnings[0]
    assert source(again(second, **options, ignore_mismatch=True), "app.py").lines[5] == "def hot(number):"


def test_a_higher_minimum_drops_text(script):
    embed(collection := python_sample(script))
    assert not source(again(collection, min_cpu_percent=101), "app.py").lines


def test_native_procedures_are_kept_whole_with_their_callers(ledger):
    collection = sampled(ledger, [(addresses_in(ledger, "main")[0], at) for at in addresses_in(ledger, "post")])
    text, kept = (PROGRAMS / "ledger.c").read_text().split("\n"), source(collection, "ledger.c").lines
    wanted = []
    for name in ("mix", "post", "main"):
        first = line_of("ledger.c", f"{name}(")
        wanted += range(first, text.index("}", first) + 2)
    assert kept == {number: text[number - 1] for number in wanted}


def test_a_source_that_is_newer_than_its_program_is_a_mismatch(own_ledger):
    edit(own_ledger.with_name("ledger.c"))
    collection = sampled(own_ledger, addresses_in(own_ledger, "post"))
    assert "changed after the program was built" in source(collection, "ledger.c").why_no_text
    assert not source(again(collection, source_paths=[own_ledger.parent]), "ledger.c").lines
    assert source(again(collection, ignore_mismatch=True), "ledger.c").lines


def test_the_compilers_hash_counts_for_more_than_the_time(tmp_path):
    program, file = build_ledger(tmp_path, "clang -O2 -gdwarf-5"), tmp_path / "ledger.c"
    os.utime(file, (2**32, 2**32))
    assert source(sampled(program, addresses_in(program, "post")), "ledger.c").lines
    edit(file)
    os.utime(file, (1, 1))
    assert "hash differs" in source(sampled(program, addresses_in(program, "post")), "ledger.c").why_no_text


def test_moved_sources_are_found_by_the_longest_tail(own_ledger, tmp_path):
    own_ledger.with_name("ledger.c").unlink()
    collection = sampled(own_ledger, addresses_in(own_ledger, "post"))
    (tmp_path / "empty").mkdir()
    assert "None of the missing" in again(collection, source_paths=[tmp_path / "empty"]).warnings.pop()
    edit(copied(tmp_path / "moved", "ledger.c"))
    copied(tmp_path / "moved" / "build", "ledger.c")
    lines = source(again(collection, source_paths=[tmp_path / "moved"]), "ledger.c").lines
    assert "return total;" in lines[line_of("ledger.c", "return total;")]
    assert "No hash is known" in collection.warnings[0]


def test_a_lower_minimum_indexes_a_program_unless_it_was_rebuilt(own_ledger):
    addresses = addresses_in(own_ledger, "post")
    first, second = (sampled(own_ledger, addresses, min_cpu_percent=101) for _ in range(2))
    assert statements(again(first, min_cpu_percent=0)) == addr2line(own_ledger, addresses)
    assert source(first, "ledger.c").lines and not first.profile.images[0].why_no_source
    build_ledger(own_ledger.parent, "gcc -O1")
    assert not any(location.line for location in again(second, min_cpu_percent=0).profile.locations)
    assert "no longer the build that ran" in second.warnings[0]
