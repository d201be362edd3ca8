"""What `pex run` has imported when it launches its command."""

import sys

import pytest

_LIST_AT_LAUNCH = """
import sys
from pex.cli.main import main
from pex.runner import command

def launch(*_, **__):
    raise SystemExit(print(*sys.modules))

command.launch = launch
main()
"""


@pytest.mark.parametrize("definition", ["CALLTREE", "ALLJOBPROF", "CALLTRACE"])
def test_a_command_waits_neither_for_numpy_nor_for_the_building_code(pex, definition):
    modules = pex.plainly(sys.executable, "-c", _LIST_AT_LAUNCH, "run", definition, "--", "true").stdout.split()
    assert "pex.collectors.table" in modules
    assert [name for name in modules if name == "numpy" or (name.startswith("pex.") and ".build" in name)] == []


def test_a_whole_run_imports_no_library_that_it_has_no_use_for(pex):
    lines = pex.plainly(sys.executable, "-X", "importtime", "-m", "pex", "run", "CALLTREE", "--", "true", check=True)
    modules = {line.rpartition("|")[2].strip() for line in lines.stderr.splitlines()}
    assert "numpy" in modules
    assert not modules & {"email", "psutil", "tabulate", "zipfile"}
