"""`pex compare` on real runs."""

import csv
import json
import sys
from pathlib import Path

import pytest

PROGRAM = """
def price(): return bytearray(100_000)
def steady(): pass
def {name}(): pass
for _ in range({count}): price()
steady(); {name}()
"""


def test_an_edited_and_moved_script(pex):
    definition = pex.define(type="*TRACE", trctype=["*CALLRTN", "*HEAP"], pgm="app.py")
    for folder, name, count in (("old", "gone", 100), ("new", "come", 150)):
        (pex.cwd / folder).mkdir()
        (pex.cwd / folder / "app.py").write_text("\n" * count + PROGRAM.format(name=name, count=count))
        pex("run", definition, "-q", "--name", folder, "--", sys.executable, "-S", f"{folder}/app.py")

    failed = pex("compare", "old", "new", "--metric", "calls", "--fail-over", "10%", "--format", "json", status=1)
    data = json.loads(failed.stdout)
    assert "price (+50.0%)" in failed.stderr
    assert data["failed"] and data["total"]["change"] == 50
    assert {row["procedure"]: (row["status"], row["change"], row["failed"]) for row in data["rows"]} == {
        "price": ("changed", 50, True),
        "come": ("new", 1, False),
        "gone": ("vanished", -1, False),
        "steady": ("same", 0, False),
        "<module>": ("same", 0, False),
    }
    assert data["rows"][0]["line"] - data["rows"][0]["base_line"] == 50

    table = pex.in_process("compare", "old", "new", "--metric", "calls", "--fail-over", "50")
    assert "vanished" in table and "steady" not in table
    heap = csv.DictReader(pex.in_process("compare", "old", "new", "--metric", "bytes", "--format", "csv").splitlines())
    assert 5_000_000 <= int(next(row for row in heap if row["procedure"] == "price")["change"]) < 5_100_000


def test_a_stripped_program_that_was_rebuilt(pex, compile_c, tmp_path):
    for name, padding, count in (("pay1", "", 10), ("pay2", "n *= 3; n ^= 5; n += 7; n <<= 1;", 30)):
        functions = [f"void f{k}(void) {{ {padding * (k == 0)} {'n += 2;' * (3 + k)} }}" for k in range(5)]
        calls = "".join(f"for (int i = 0; i < {count if k == 3 else 100 + k}; i++) f{k}();" for k in range(5))
        (tmp_path / "pay.c").write_text(f"volatile int n; {' '.join(functions)} int main(void) {{ {calls} }}")
        pex("run", "MYSTATS", "-q", "--name", name, "--", compile_c(name, "-s", tmp_path / "pay.c"))

    rows = json.loads(pex.in_process("compare", "pay1", "pay2", "--metric", "calls", "--format", "json"))["rows"]
    (changed,) = [row for row in rows if row["status"] != "same"]
    assert (changed["base"], changed["new"]) == (10, 30)
    assert changed["procedure"].partition("+")[2] != changed["base_procedure"].partition("+")[2]


def test_imported_collections(pex):
    dumps = Path(__file__).parents[4] / "shared" / "data" / "smf"
    if not dumps.is_dir():
        pytest.skip("needs ../shared/data/smf")
    for name in ("TEST116", "TESTCHL"):
        pex.in_process("import", dumps / f"{name}.dat", "--output", name)

    for by in ("call", "connection"):
        options = ("--by", by, "--metric", "calls", "--format", "json")
        rows = json.loads(pex.in_process("compare", "TEST116", "TESTCHL", *options))["rows"]
        assert [sum(row[side] for row in rows) for side in ("base", "new")] == [6, 2266]
