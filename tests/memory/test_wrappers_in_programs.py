"""Compiled programs' leaks are charged through their wrappers and their language's library."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def leaks(pex, program):
    pex("run", "MEMORY", "--name", "LEAK", "--quiet", "--", program)
    rows = pex.report("LEAK", "--type", "heap", "--charge-back")["rows"]
    return {row["procedure"].partition("(")[0].rpartition("::")[2]: row["unfreed_bytes"] for row in rows}


@pytest.mark.parametrize("build", ["gcc -O2", pytest.param("clang -O0", marks=pytest.mark.slow)])
def test_cxx(pex, built, build):
    expected = {"by_name": 7000, "for_keys": 1001, "for_values": 50_001, "new_node": 128}
    expected |= {"in_vector": 150_000 + 24, "in_string": 200_001 + 32}
    assert leaks(pex, built(PROGRAMS / "wraps.cpp", build)).items() >= expected.items()


@pytest.mark.slow
@pytest.mark.parametrize("build", ["rustc -g", "rustc -g -O"])
def test_rust(pex, built, build):
    assert leaks(pex, built(PROGRAMS / "collects.rs", build)).items() >= {
        ("in_vector", 150_000),
        ("in_string", 200_000),
    }
