"""A program may use the interpreter's hooks itself."""

import subprocess

import pytest

from tests.command import PROGRAMS

TAKES_IDS = "import sys\nfor id in (3, 4): hasattr(sys, 'monitoring') and sys.monitoring.use_tool_id(id, 'own')"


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


def test_every_spare_monitoring_id_is_taken(pex, python):
    if python.minor < 12:
        pytest.skip("sys.monitoring came with 3.12")
    (pex.cwd / "sitecustomize.py").write_text(TAKES_IDS)
    outcome = pex.unnoticed(python, PROGRAMS / "looks_around.py", env={"PYTHONPATH": str(pex.cwd)})
    assert "tool ids 3 and 4" in outcome.warnings


def test_second_interpreter(pex, python):
    if subprocess.run([python, "-c", "import _testcapi"], capture_output=True).returncode:
        pytest.skip("needs a Python that has its _testcapi module")
    outcome = pex.unnoticed(python, PROGRAMS / "subinterpreter.py")
    assert (outcome.process.stdout, outcome.calls("f")) == ("elsewhere\n", 2)
