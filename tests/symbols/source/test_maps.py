"""Map files: making them, and applying them to collections of stripped builds."""

import dataclasses
import json
import random
import shutil
import zipfile

import pytest

from pex.model.errors import PexError
from pex.symbols.source.make_map import make_map
from tests.records.examples import File
from tests.symbols.source.sampled import (
    PROGRAMS,
    addresses_in,
    again,
    build_ledger,
    chains,
    copied,
    edit,
    procedures,
    run,
    sampled,
    source,
    statement,
    stripped,
)


def mapped(program, output, *source_paths):
    make_map(program, output, source_paths, replace=False, ignore_mismatch=False)
    return output


@pytest.fixture(scope="module")
def ledger_map(ledger, tmp_path_factory):
    return mapped(ledger, tmp_path_factory.mktemp("map") / "ledger.map")


@pytest.fixture
def bare(ledger, tmp_path):
    return sampled(stripped(ledger, tmp_path / "stripped"), addresses_in(ledger, "post", "main"))


def in_words(collection):
    """All that indexing gives, free of the numbering of tables."""
    symbols, profile = collection.symbols, collection.profile
    locations = {
        address: [(symbols[one.symbol], statement(collection, one), one.instruction, one.paragraph) for one in chain]
        for address, chain in chains(collection).items()
    }
    extents = {
        dataclasses.replace(one, symbol=one.symbol is not None and symbols[one.symbol], source=None)
        for one in profile.extents
    }
    return locations, extents, set(symbols), profile.images[0].why_no_source


def test_a_map_needs_nothing_else_and_gives_what_the_debug_build_does(own_ledger, tmp_path):
    addresses = addresses_in(own_ledger, "post")
    expected, collection = sampled(own_ledger, addresses), sampled(stripped(own_ledger, tmp_path / "bare"), addresses)
    file = mapped(own_ledger, tmp_path / "ledger.map")
    shutil.rmtree(own_ledger.parent), shutil.rmtree(tmp_path / "bare")
    for _ in range(2):
        assert in_words(again(collection, maps=[file])) == in_words(expected)
        assert source(collection, "ledger.c").lines == source(expected, "ledger.c").lines != {}
    assert not collection.warnings


def test_a_map_of_cobol(tmp_path):
    run("cobc", "-x", "-g", copied(tmp_path / "build", "interest.cob", "fees.cpy").name, cwd=tmp_path / "build")
    program = tmp_path / "build" / "interest"
    addresses = addresses_in(program, "INTEREST_")
    expected, collection = sampled(program, addresses), sampled(stripped(program, tmp_path / "bare"), addresses)
    file = mapped(program, tmp_path / "interest.map")
    shutil.rmtree(program.parent)
    assert in_words(again(collection, maps=[file])) == in_words(expected)
    assert "DIVIDE" in source(collection, "fees.cpy").lines[2]


def test_panes_stay_panes(bare, ledger_map):
    bare.profile.locations = [
        dataclasses.replace(location, size=16, instruction="") for location in bare.profile.locations
    ]
    assert {(location.size, location.instruction) for location in again(bare, maps=[ledger_map]).profile.locations} == {
        (16, "")
    }
    assert {"post", "mix"} <= procedures(bare)


@pytest.mark.parametrize(
    ("build", "difference"),
    [("gcc -O1", "the build ids and the code differ"), ("gcc -O2 -Wl,--build-id=0x12", "though the code is the same")],
)
def test_a_map_of_another_build_is_used_only_on_request(bare, tmp_path, build, difference):
    file, before = mapped(build_ledger(tmp_path / "other", build), tmp_path / "other.map"), procedures(bare)
    assert procedures(again(bare, maps=[file])) == before
    assert difference in bare.warnings[0] and "--ignore-mismatch" in bare.profile.images[0].why_no_source
    assert any(location.line for location in again(bare, maps=[file], ignore_mismatch=True).profile.locations)
    assert "may be wrong" in bare.warnings[1]


def test_without_build_ids_the_code_decides(tmp_path):
    program, other = (build_ledger(tmp_path / level, f"gcc -{level} -Wl,--build-id=none") for level in ("O2", "O1"))
    collection = sampled(stripped(program, tmp_path / "bare"), addresses_in(program, "post"))
    assert "the code differs" in again(collection, maps=[mapped(other, tmp_path / "other.map")]).warnings[0]
    assert "post" in procedures(again(collection, maps=[mapped(program, tmp_path / "right.map")]))


def test_a_map_for_no_program_of_the_collection_says_so(bare, ledger_map):
    bare.profile.images[0] = dataclasses.replace(bare.profile.images[0], program="other", build_id="12", code_hash="34")
    assert "no program of this collection" in again(bare, maps=[ledger_map]).warnings[0]


def rewritten(file, output, name, change):
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member.startswith(name) else old.read(member))
    return output


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("map.json", lambda data: json.dumps({**json.loads(data), "version": 2}), "later version"),
        ("map.json", lambda data: json.dumps({**json.loads(data), "sources": 7}), "damaged"),
        ("map.json", lambda data: "[" * 100_000, "damaged"),
        ("sources", lambda data: data + b" ", "damaged"),
        ("sources", lambda data: bytes(33 * 2**20), "damaged"),
        ("program", lambda data: data[:100], "damaged"),
    ],
)
def test_a_map_with_wrong_contents_is_refused(bare, ledger_map, tmp_path, name, change, message):
    with pytest.raises(PexError, match=message):
        again(bare, maps=[rewritten(ledger_map, tmp_path / "wrong.map", name, change)])


def test_a_damaged_map_is_refused_or_harmless(bare, ledger, ledger_map, tmp_path):
    sound, chance, refused = ledger_map.read_bytes(), random.Random(1), 0
    variants = [b"", ledger.read_bytes(), sound[:-1], sound[: len(sound) // 2]]
    for at in (-chance.randrange(2, chance.choice([500, len(sound)])) for _ in range(100)):
        variants.append(sound[:at] + bytes([chance.randrange(256)]) + sound[at + 1 :])
    for data in variants:
        (tmp_path / "damaged.map").write_bytes(data)
        try:
            assert "post" in procedures(again(bare, maps=[tmp_path / "damaged.map"]))
        except PexError as error:
            refused += "pex index" in str(error)
    assert refused > len(variants) / 2


def test_the_command_says_what_it_left_out_and_finds_moved_sources(pex, own_ledger, tmp_path):
    edit(own_ledger.with_name("ledger.c"))
    own_ledger.with_name("audit.c").unlink()
    said = pex("index", own_ledger, "--output", "ledger.map").stderr
    assert "ledger.c was changed after" in said and "audit.c. Give their directory" in said
    assert "--replace" in pex("index", own_ledger, "--output", "ledger.map", status=2).stderr
    copied(tmp_path / "moved", "ledger.c", "audit.c")
    said = pex("index", own_ledger, "--output", "ledger.map", "--replace", "--source-path", tmp_path / "moved").stderr
    assert said == "pex: Saved, with 2 source files. Use it with: pex report --map ledger.map\n"


def test_what_cannot_be_indexed_gets_the_cure(ledger, tmp_path):
    run("gcc", "-g", "-c", "-o", tmp_path / "audit.o", PROGRAMS / "audit.c")
    run("objcopy", "--only-keep-debug", ledger, tmp_path / "ledger.debug")
    cures = {
        stripped(ledger, tmp_path): "Build it with -g",
        tmp_path / "audit.o": "not linked",
        tmp_path / "ledger.debug": "program that links to it",
        PROGRAMS / "audit.c": "not an x86-64 executable",
        tmp_path / "absent": "not a file",
    }
    for program, cure in cures.items():
        with pytest.raises(PexError, match=cure):
            mapped(program, tmp_path / "never.map")
    assert not (tmp_path / "never.map").exists()


def test_a_report_on_a_stored_collection_takes_a_map(pex, bare, ledger_map, tmp_path):
    (pex.cwd / "bare.pex").write_bytes(File(tmp_path).bytes_of(bare))
    assert "pex index" in " ".join(pex.report("bare.pex", "--by", "statement")["warnings"])
    report = pex.report("bare.pex", "--by", "statement", "--map", ledger_map)
    assert any(row["procedure"] == "mix" and "value >> 29" in row["source"] for row in report["rows"])
    assert "pex index" not in " ".join(report["warnings"])
    assert "total = mix(total) ^ round;" in pex("report", "bare.pex", "--source", "--map", ledger_map).stdout
