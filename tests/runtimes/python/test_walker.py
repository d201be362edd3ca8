"""The frame walker and the line-table decoder read of a process what its own Python says."""

import json
import subprocess
from pathlib import Path

import pytest

from pex.abi.libraries import PACKAGE

PROGRAMS = Path(__file__).with_name("programs")


@pytest.mark.every_python
def test_frames_lines_and_names(compile_c, python):
    sources = PROGRAMS / "reads_itself.c", *(PACKAGE / "runtimes/python/common").glob("*.c")
    library = compile_c("walker.so", "-shared", "-fPIC", f"-I{PACKAGE}", *sources)
    done = subprocess.run([python, PROGRAMS / "reads_itself.py", library], capture_output=True, text=True, check=True)
    assert not done.stderr
    for read, told in json.loads(done.stdout).values():
        assert len(told) >= 5
        assert read == told
