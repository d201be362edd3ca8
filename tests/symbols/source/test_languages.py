"""Statements of C++, Fortran, Rust, Go and COBOL."""

import os
import re
import shutil

import pytest

from tests.runtimes.native.toolchain import PROGRAMS as NATIVE_PROGRAMS
from tests.runtimes.native.toolchain import compile_to
from tests.symbols.source.sampled import (
    addr2line,
    addresses_in,
    chains,
    copied,
    extent,
    instructions,
    line_of,
    procedures,
    run,
    sampled,
    source,
    statement,
    statements,
    stripped,
)


def symbols_with(program, part):
    return re.findall(rf"^\w+ [TtW] (\S*{part}\S*)", run("nm", program), re.MULTILINE)


def text_of(collection, procedure):
    found = extent(collection, procedure)
    lines = collection.profile.sources[found.source].lines
    return [lines[number].strip() for number in range(found.first_line, found.last_line + 1)]


@pytest.mark.parametrize("build", ["gcc -O0", "clang -O2"])
def test_the_standard_templates_are_the_systems(tmp_path, build):
    program = compile_to(tmp_path / "sorts", copied(tmp_path, "sorts.cpp"), build)
    addresses = addresses_in(program, "main", *symbols_with(program, "Till"), *symbols_with(program, "introsort"))
    collection = sampled(program, addresses)
    assert procedures(collection, is_system=False) == {"main", "shop::Till::total() const"}
    assert any("std::__introsort_loop" in name for name in procedures(collection, is_system=True, is_inlined=False))
    found, expected = statements(collection), addr2line(program, addresses)
    # Only the lines are compared, as addr2line misnumbers the files of Clang's DWARF 5.
    assert all(found[at][-1][1] == expected[at][-1][1] for at in addresses if expected[at][-1])
    assert text_of(collection, "shop::Till::total() const")[::6] == ["int total() const", "}"]


def test_fortran(tmp_path):
    program = compile_to(tmp_path / "relaxes", "relaxes.f90", "gfortran -g -O0")
    [symbol, *_] = symbols_with(program, "_MOD_")
    addresses, (module, name) = addresses_in(program, symbol), symbol.strip("_").split("_MOD_")
    collection = sampled(program, addresses)
    assert statements(collection) == addr2line(program, addresses)
    first, *_, last = text_of(collection, f"{module}::{name}")
    assert name in first and re.match("end (function|subroutine)", last)


def test_rust(tmp_path):
    program = compile_to(tmp_path / "churns", copied(tmp_path, "churns.rs"), "rustc -g -O")
    addresses = addresses_in(program, *symbols_with(program, "5churn"))
    collection = sampled(program, addresses)
    assert statements(collection) == addr2line(program, addresses)
    assert {"churns::churn", "churns::mix"} <= procedures(collection, is_system=False)
    assert any("rotate_left" in name for name in procedures(collection, is_system=True))
    assert text_of(collection, "churns::mix")[::2] == ["fn mix(value: u64) -> u64 {", "}"]


def test_a_stripped_go_program_has_the_statements_of_its_dwarf(tmp_path):
    run(
        "go", "build", "-ldflags=-compressdwarf=false", "-o", "churns", copied(tmp_path, "churns.go").name, cwd=tmp_path
    )
    addresses = addresses_in(tmp_path / "churns", "main.churn")
    collection = sampled(stripped(tmp_path / "churns", tmp_path / "stripped"), addresses)
    oracle = shutil.which("llvm-addr2line") or "addr2line"  # GNU's cannot read the DWARF of Go 1.25 and later.
    found, expected = statements(collection), addr2line(tmp_path / "churns", addresses, oracle)
    assert [found[at][-1] for at in addresses] == [expected[at][-1] for at in addresses]
    assert procedures(collection, is_system=False) == {"main.churn", "main.mix"}
    assert procedures(collection, is_system=True, is_inlined=True) == {"math/bits.Reverse64"}
    deepest = max(found.values(), key=len)
    assert deepest[:2] == [("churns.go", line_of("churns.go", text)) for text in ("+= mix", "Reverse64")]
    assert text_of(collection, "main.mix")[::2] == ["func mix(value uint64) uint64 {", "}"]


def build_interest(folder, *options):
    run("cobc", "-x", *options, copied(folder, "interest.cob", "fees.cpy").name, cwd=folder)
    return folder / "interest"


def calls_of(program, *imports):
    listing = instructions(program, "--section=.text")
    return [[at for at, (_, text) in listing.items() if f"<{name}@plt>" in text] for name in imports]


@pytest.mark.parametrize("options", ["-g", "-g -O2"])
def test_cobol_statements_and_paragraphs_with_and_without_the_generated_c(tmp_path, options):
    program = build_interest(tmp_path, *options.split())
    [multiplies], divisions, starts = calls_of(program, "cob_decimal_mul", "cob_decimal_div", "cob_check_version")
    for fate in ("there", "of another build", "gone"):
        if fate == "of another build":
            (tmp_path / "interest.c").write_text(
                re.sub(r"\d\d:\d\d:\d\d", "25:00:00\n", (tmp_path / "interest.c").read_text())
            )
            os.utime(tmp_path / "interest.c", (10**9, 10**9))
        elif fate == "gone":
            (tmp_path / "interest.c").unlink()
        collection = sampled(program, [multiplies, *divisions, *starts])
        found = {(statement(collection, location), location.paragraph) for [location] in chains(collection).values()}
        assert found == {
            (("interest.cob", line_of("interest.cob", "COMPUTE")), "ADD-INTEREST"),
            (("fees.cpy", 2), "CHARGE-FEES"),
            (None, ""),
        }, fate
        assert procedures(collection) == {"INTEREST"}
        assert "DIVIDE" in source(collection, "fees.cpy").lines[2]
        assert {os.path.basename(file.path) for file in collection.profile.sources} == {"interest.cob", "fees.cpy"}
        assert "STOP RUN." in text_of(collection, "INTEREST")


def test_a_cobol_program_is_on_a_stack_once(tmp_path):
    program = build_interest(tmp_path, "-g")
    [[multiplies]] = calls_of(program, "cob_decimal_mul")
    collection = sampled(
        program, [(addresses_in(program, "main")[3], addresses_in(program, "INTEREST")[3], multiplies)]
    )
    assert [collection.symbols[location.symbol].procedure for location in chains(collection)[multiplies]] == [
        "main",
        "INTEREST",
    ]


def test_the_entry_of_a_second_program_is_not_in_the_last_paragraph_of_the_first(tmp_path):
    text = "".join(
        f"PROGRAM-ID. {name}.\nPROCEDURE DIVISION.\n{name}-WORK.\nDISPLAY 1.\nEND PROGRAM {name}.\n" for name in "AB"
    )
    (tmp_path / "two.cob").write_text(text)
    run("cobc", "-x", "-g", "-free", "-frelax-syntax-checks", "two.cob", cwd=tmp_path)
    [entries] = calls_of(tmp_path / "two", "cob_module_global_enter")
    assert len(entries) == 2
    assert {location.paragraph for [location] in chains(sampled(tmp_path / "two", entries)).values()} == {""}


def test_a_cobol_module_with_no_paragraphs(tmp_path):
    run("cobc", "-m", "-g", NATIVE_PROGRAMS / "paytax.cob", cwd=tmp_path)
    [calls] = calls_of(tmp_path / "paytax.so", "cob_resolve_cobol")
    for _ in range(2):
        collection = sampled(tmp_path / "paytax.so", calls)
        assert sorted(statements(collection).values()) == [[("paytax.cob", 8)], [("paytax.cob", 9)]]
        assert procedures(collection, paragraph="") == {"PAYTAX"}
        (tmp_path / "paytax.c").unlink(missing_ok=True)


def test_cobol_without_debug_data_says_how_to_build_it(tmp_path):
    program = build_interest(tmp_path)
    collection = sampled(program, calls_of(program, "cob_decimal_mul")[0])
    assert procedures(collection) == {"INTEREST"}
    assert "cobc -g" in collection.profile.images[0].why_no_source
