"""A user with no HOME and no passwd entry, as in a container that is run with a bare user id."""

import os
import sys

import pytest

from pex.library import Library
from pex.model.errors import PexError
from pex.records.writer import write_collection
from tests.analysis.build import call, collection

WITHOUT_ENTRY = """
import pwd
def unknown(uid): raise KeyError(uid)
pwd.getpwuid = unknown
from pex.cli.main import main
main()
"""
NAMING_A_HOME = ("HOME", "XDG_DATA_HOME", "PEXPLORE_LIBRARY")


@pytest.fixture
def homeless(pex, monkeypatch, tmp_path):
    """Takes the home from this process and from the commands that it runs. Gives the library's place."""
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    for name in NAMING_A_HOME:
        monkeypatch.delenv(name, raising=False)
        pex.env.pop(name, None)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pex.env["TMPDIR"] = str(tmp_path)
    return tmp_path / f"pexplore-{os.geteuid()}"


def test_a_collection_is_made_and_found_again(pex, homeless):
    command = sys.executable, "-c", WITHOUT_ENTRY, "run", "CALLTREE", "--name", "ONE", "--", sys.executable, "-Sc", "1"
    result = pex.plainly(*command)
    assert result.returncode == 0, result.stderr
    assert [job["user"] for job in pex.report("--type", "task")["rows"]] == [str(os.geteuid())]
    assert (homeless / "collections" / "ONE.pex").exists()
    assert homeless.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("trap", ["link", "open to all"])
def test_a_directory_that_others_could_have_prepared_is_refused(pex, homeless, trap):
    if trap == "link":
        homeless.symlink_to(pex.cwd)
    else:
        homeless.mkdir()
        homeless.chmod(0o777)
    result = pex.plainly(sys.executable, "-c", WITHOUT_ENTRY, "list")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "no home directory" in result.stderr and "PEXPLORE_LIBRARY" in result.stderr


def test_with_nowhere_to_write_a_file_can_still_be_read(pex, homeless):
    pex.env["TMPDIR"] = os.environ["TMPDIR"] = str(pex.cwd / "nothing.pex" / "below")
    write_collection(collection(call("f")), pex.cwd / "nothing.pex", replace=False)
    assert [row["procedure"] for row in pex.report("nothing.pex")["rows"]] == ["f"]
    with pytest.raises(PexError, match="Name another with PEXPLORE_LIBRARY"):
        Library.locate().create()
