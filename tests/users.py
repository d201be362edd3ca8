"""Acting as a second user."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.runner.attach.job import PROGRAMS

NOBODY = 65534


@pytest.fixture
def public(pex):
    """A directory that is open to all, with the library and the data areas in it. Only pex's own care closes them."""
    if os.geteuid():
        pytest.skip("needs root, to act as two users")
    folder = Path(tempfile.mkdtemp(prefix="pex-test-"))
    folder.chmod(0o1777)
    pex.library = folder / "library"
    pex.library.mkdir(mode=0o755)
    pex.env |= {"PEXPLORE_LIBRARY": str(pex.library), "PEXPLORE_DATA_AREAS": str(folder)}
    yield folder
    pex.clean_up()
    try:
        pex.check_books()
    finally:
        subprocess.run(["rm", "-rf", folder], check=True)


def pex_as_nobody(pex, *arguments):
    pex.cwd.chmod(0o755)
    return pex.plainly(sys.executable, PROGRAMS / "as_user.py", NOBODY, *arguments)
