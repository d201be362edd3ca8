"""A program may use the interpreter's hooks itself."""

import subprocess

import pytest

from tests.command import PROGRAMS

TAKES_IDS = "import sys\nfor id in range(6): hasattr(sys, 'monitoring') and sys.monitoring.use_tool_id(id, 'own')"
PUTS_IDS_TO_WORK = """
from sys import monitoring
def f(): pass
def recurse(depth): depth and recurse(depth - 1)
__import__("sys").setrecursionlimit(20000), recurse(10100)
START, seen = monitoring.events.PY_START, []
for id in range(int(__import__("sys").argv[1])):
    f()
    print(monitoring.get_tool(id), monitoring.get_events(id))
    print(monitoring.register_callback(id, START, lambda code, _: seen.append(code.co_name)))
    monitoring.set_local_events(id, f.__code__, START)
f()
print(seen)
"""
USES_EXTENSION = """
from fires_events import call
def leaf(): pass
for code in leaf.__code__.replace(co_qualname="compiled", co_filename="fast.pyx"), "no code object":
    for _ in range(10):
        call(code, leaf)
    try:
        call(code, leaf, KeyError)
    except KeyError as error:
        print(repr(error))
"""


@pytest.mark.parametrize("builtins", [False, True], ids=["functions", "builtins"])
def test_own_profiler_tracer_and_monitor(pex, python, builtins):
    definition = pex.define(dtaorg="*HIER", builtins=builtins)
    outcome = pex.unnoticed(python, "-X", "dev", PROGRAMS / "uses_own_tools.py", definition=definition)
    assert outcome.calls("f") == 40
    paths = {"with_cprofile": 10, "with_hook": 20, "with_monitoring": 10}
    assert {path: row["calls"] for path, row in outcome.tree.items() if path.endswith("/f")} == {
        f"<module>/{name}/call_f/f": calls for name, calls in paths.items()
    }
    assert ("<module>/afterwards/divmod" in outcome.tree) == builtins
    assert ("profile function of its own" in outcome.warnings) == (builtins and python.minor == 11)


@pytest.mark.parametrize("at_work", [5, 6])
def test_every_monitoring_id_is_taken(pex, python, at_work):
    if python.minor < 12:
        pytest.skip("sys.monitoring came with 3.12")
    (pex.cwd / "sitecustomize.py").write_text(TAKES_IDS)
    outcome = pex.unnoticed(python, "-c", PUTS_IDS_TO_WORK, at_work, env={"PYTHONPATH": str(pex.cwd)})
    is_whole = at_work == 5
    assert (outcome.calls("f"), outcome.header["complete"], outcome.header["lost"]) == (
        6,
        is_whole,
        0 if is_whole else None,
    )
    assert ("are exact" in outcome.warnings, "every sys.monitoring" in outcome.warnings) == (is_whole, not is_whole)


def test_second_interpreter(pex, python):
    if subprocess.run([python, "-c", "import _testcapi"], capture_output=True).returncode:
        pytest.skip("needs a Python that has its _testcapi module")
    outcome = pex.unnoticed(python, PROGRAMS / "subinterpreter.py")
    assert (outcome.process.stdout, outcome.calls("f")) == ("elsewhere\n", 2)


@pytest.mark.every_python
def test_the_program_may_take_any_monitoring_id(pex, python):
    if python.minor < 12:
        pytest.skip("sys.monitoring came with 3.12")
    outcome = pex.unnoticed(python, PROGRAMS / "takes_tool_ids.py", definition=pex.define(pgm="work"))
    assert (outcome.calls("f"), outcome.calls("unselected")) == (120, 0)
    outcome.assert_whole()


@pytest.mark.every_python
def test_events_that_an_extension_fires(pex, python, compile_c):
    if python.minor < 13:
        pytest.skip("extensions can fire events from 3.13")
    include = pex.plainly(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").stdout.strip()
    compile_c(pex.cwd / "fires_events.so", "-shared", "-fPIC", f"-I{include}", PROGRAMS / "fires_events.c")
    outcome = pex.unnoticed(python, "-c", USES_EXTENSION)
    assert outcome.process.stdout == "KeyError()\n" * 2
    assert {path: row["calls"] for path, row in outcome.tree.items() if path.endswith("leaf")} == {
        "<module>/compiled/leaf": 10,
        "<module>/leaf": 10,
    }
    assert outcome["compiled"]["calls"] == 10
