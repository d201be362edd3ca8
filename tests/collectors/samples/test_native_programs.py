"""Program profiles of a C program whose shares are known: pgm, panes, trigger, ranges and charging back."""

import re
import subprocess

import pytest

from tests.collectors.samples.native import build, sample, totals


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return build(tmp_path_factory.mktemp("shares"), "shares.c")


def span(program, function):
    listing = subprocess.run(["nm", "-S", program], capture_output=True, text=True, check=True).stdout
    start, size = (int(word, 16) for word in re.search(rf"^(\w+) (\w+) T {function}$", listing, re.MULTILINE).groups())
    return start, start + size - 1


def test_a_known_split_by_procedure_statement_range_and_instruction(pex, shares):
    collection = sample(pex, shares, 600)
    rows = pex.report(collection, "--by", "statement", "--charge-back")["rows"]
    share = totals(rows, "percent")
    assert share["sixty"] == pytest.approx(60, abs=20)
    assert share["thirty"] + share["order"] == pytest.approx(30, abs=20)
    assert share["ten"] > 0
    assert rows[0]["source"] == "SPIN(0.6 * ms);"
    assert next(row for row in rows if "qsort(" in (row["source"] or ""))["charged_through"] == "qsort"

    first, last = span(shares, "sixty")
    [in_range] = pex.report(collection, "--range", f"{first:x}-{last:x}")["rows"]
    instructions = pex.report(collection, "--by", "instruction", "--match", "sixty")["rows"]
    assert in_range["samples"] == totals(instructions)["sixty"] > 0
    listing = pex.plainly("objdump", "-d", "--no-show-raw-insn", shares).stdout
    for row in instructions:
        mnemonic = re.search(rf"^ +{row['address_from']:x}:\s+(\w+)", listing, re.MULTILINE)[1]
        assert row["instruction"][:3].strip() == mnemonic[:3]


def test_panes_stay_within_their_procedure_and_the_rest_are_misses(pex, shares):
    (pex.cwd / "panes.toml").write_text(
        'type = "*PROFILE"\npgm = [{ program = "shares", procedure = "sixty", pane = 256 }]\n'
    )
    pex("run", "panes.toml", "--quiet", "--", shares, 300)
    report, (first, last) = pex.report("--by", "instruction"), span(shares, "sixty")
    assert {row["procedure"] for row in report["rows"]} == {"sixty"}
    assert len(report["rows"]) <= 2
    assert all(first <= row["address_from"] < row["address_to"] <= last for row in report["rows"])
    facts = report["collection"]
    assert 0 < facts["misses"] == facts["samples"] - totals(report["rows"]).total()
    assert facts["modules_without_samples"] == 0


def test_a_pgm_that_matches_nothing_is_offered_the_names_that_ran(pex, shares):
    report = pex.report(sample(pex, shares, 150, pgm=["shares * sixy", "nosuch"]))
    assert not report["rows"]
    assert any('"shares * sixy"' in warning and "sixty" in warning for warning in report["warnings"])
    assert any('"nosuch"' in warning and "shares" in warning for warning in report["warnings"])


def test_a_trigger_keeps_only_what_runs_below_it(pex, shares):
    samples = totals(pex.report(sample(pex, shares, 400, trigger="shares * thirty"), "--charge-back")["rows"])
    assert samples["thirty"] > 0
    assert not {"sixty", "ten"} & set(samples)


@pytest.mark.slow
def test_a_program_profile_does_not_grow_with_the_run(pex):
    program = build(pex.cwd, "branches.c", "gcc -O0")
    short, long = (sample(pex, program, ms, pgm="branches", interval=0.2, maxstg=1000) for ms in (200, 1000))
    assert long.stat().st_size < 1.5 * short.stat().st_size
    assert not [warning for warning in pex.report(long)["warnings"] if "Storage" in warning]
