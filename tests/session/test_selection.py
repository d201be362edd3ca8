"""The keys that choose what is counted: job, task, pgm, trigger and builtins."""

import getpass
import sys

import pytest

from tests.command import PROGRAMS

LAYERS = PROGRAMS / "layers.py"


def own_calls(outcome):
    """By path, without the imports."""
    return {path: row["calls"] for path, row in outcome.tree.items() if "_find_and_load" not in path}


@pytest.fixture
def two_jobs(pex):
    (pex.cwd / "payroll.py").write_text("def pay(): pass\npay()")
    (pex.cwd / "ledger.py").write_text("def post(): pass\npost()")
    return ["sh", "-c", '"$0" payroll.py; "$0" -m ledger; sleep 0', sys.executable]


@pytest.mark.parametrize(
    ("patterns", "jobs"),
    [
        (["PAY*"], {"payroll.py"}),
        (["payroll", "sleep"], {"payroll.py", "sleep"}),
        ([f"{getpass.getuser()}/ledger", "no-such-user/payroll"], {"ledger"}),
        (["python*"], {"payroll.py", "ledger"}),
    ],
    ids=["generic", "stem", "user", "process"],
)
def test_job(pex, two_jobs, patterns, jobs):
    outcome = pex.collect(*two_jobs, definition=pex.define(job=patterns))
    assert {job["job"] for job in outcome.jobs} == jobs
    assert (outcome.calls("pay"), outcome.calls("post")) == ("payroll.py" in jobs, "ledger" in jobs)


@pytest.mark.parametrize("key", ["job", "task", "pgm", "trigger"])
def test_selection_that_matches_nothing_says_so(pex, two_jobs, key):
    outcome = pex.collect(*two_jobs, definition=pex.define(**{key: "absent"}))
    assert f"matched `{key}`" in outcome.warnings
    assert outcome.calls("pay") == 0


def test_task(pex, python):
    outcome = pex.collect(python, PROGRAMS / "threads.py", definition=pex.define(task=["COUNTER-1", "nap*"]))
    assert [outcome.calls(name) for name in ("leaf", "nap", "together", "forever")] == [10_000, 8, 0, 0]


def test_pgm_charges_the_rest_to_the_nearest_counted_caller(pex, python):
    outcome = pex.collect(python, LAYERS, definition=pex.define(dtaorg="*HIER", pgm=["layers * pay*", "work work f"]))
    assert own_calls(outcome) == {"f": 200, "payday": 2, "payday/f": 2, "payday/payday": 1, "payday/payday/f": 1}
    assert 140_000 < outcome["payday"]["inline_cpu_us"] < 220_000


@pytest.mark.parametrize(
    ("pattern", "modules"),
    [
        ("json", {"json", "json.decoder", "json.encoder", "json.scanner"}),
        ("JSON json.enc*", {"json.encoder"}),
        ("*ALL encoder.py", {"json.encoder"}),
        ("programs/*ALL", {"__main__", "work"}),
    ],
)
def test_pgm_patterns(pex, pattern, modules):
    outcome = pex.collect(sys.executable, LAYERS, definition=pex.define(pgm=pattern))
    assert {row["module"] for row in outcome.flat} == modules


def test_trigger(pex, python):
    outcome = pex.collect(python, LAYERS, definition=pex.define(dtaorg="*HIER", trigger="layers * payday"))
    assert [outcome.calls(name) for name in ("payday", "dumps", "f", "uses_builtins")] == [3, 3, 3, 0]
    assert {path.partition("/")[0] for path in outcome.tree} == {"payday"}
    assert 140_000 < outcome["payday"]["cum_cpu_us"] < 220_000


def test_trigger_with_pgm_in_a_flat_collection(pex):
    outcome = pex.collect(sys.executable, LAYERS, definition=pex.define(trigger="layers * encode", pgm="work"))
    assert {row["procedure"]: row["calls"] for row in outcome.flat} == {"encode": 3, "burn": 3, "call_f": 3, "f": 3}


def test_builtins(pex, python):
    outcome = pex.collect(python, LAYERS, definition=pex.define(dtaorg="*HIER", builtins=True))
    top = "<module>/uses_builtins/"
    assert {path.removeprefix(top): row["calls"] for path, row in outcome.tree.items() if path.startswith(top)} == {
        "sorted": 1,
        "sorted/uses_builtins.<locals>.<lambda>": 3,
        "sorted/uses_builtins.<locals>.<lambda>/divmod": 3,
        "sleep": 1,
        "list.pop": 1,
        "call_f": 1,
    }
    assert (outcome["sleep"]["module"], outcome["sleep"]["kind"]) == ("time", "builtin")
    assert outcome["sleep"]["inline_wait_us"] > 95_000


def test_without_builtins_their_caller_is_charged(pex):
    outcome = pex.collect(sys.executable, LAYERS)
    assert {row["kind"] for row in outcome.flat} == {"python"}
    assert outcome["uses_builtins"]["inline_wait_us"] > 95_000


def test_a_library_that_is_found_late_warns_of_the_python_calls_before_it(pex, compile_c):
    (pex.cwd / "far.c").write_text("int far(int x) { return x + 1; }")
    library = compile_c("libfar.so", "-shared", "-fPIC", pex.cwd / "far.c")
    program = f"import ctypes\ndef near(): return ctypes.CDLL({str(library)!r}).far(1)\nnear(); near()"
    outcome = pex.collect(sys.executable, "-c", program, definition=pex.define(pgm="libfar"))
    assert (outcome.calls("far"), outcome.calls("near")) == (2, 1)
    assert "counted only from when it loaded" in outcome.warnings


def test_forbid_knows_a_builtin_by_its_public_module(pex):
    outcome = pex.collect(sys.executable, "-c", "import os; os.system('true')", definition=pex.define(builtins=True))
    assert "system" in pex("report", outcome.collection, "--forbid", "os.system", status=1).stdout
