"""A file appears whole or not at all, and a writer that is killed leaves nothing for good."""

import os
import signal
import subprocess
import sys

import pytest

from pex import files
from pex.files import atomic_write
from pex.model.errors import PexError

KILLED = """
import os, pathlib, sys
from pex import files
if sys.argv[2] == "named":
    files._open_unnamed = lambda *_: None
with files.atomic_write(pathlib.Path(sys.argv[1]), replace=True) as stream:
    stream.write(b"half" * 10_000)
    os.kill(os.getpid(), 9)
"""


@pytest.fixture(params=["unnamed", "named"])
def scratch(request, monkeypatch):
    """A file system without O_TMPFILE, such as NFS, has only named scratch files."""
    if request.param == "named":
        monkeypatch.setattr(files, "_open_unnamed", lambda *_: None)
    return request.param


def write(path, data, **options):
    with atomic_write(path, replace=True, **options) as stream:
        stream.write(data)


def age(folder):
    for path in folder.iterdir():
        os.utime(path, (0, 0))


def test_a_killed_save_leaves_the_old_file_and_in_the_end_nothing_else(tmp_path, scratch):
    write(tmp_path / "kept", b"old")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "kept", scratch]).returncode == -signal.SIGKILL
    assert len(os.listdir(tmp_path)) == (2 if scratch == "named" else 1)
    age(tmp_path)
    write(tmp_path / "later", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"kept": b"old", "later": b"new"}


def test_a_slow_writer_keeps_its_file(tmp_path, scratch):
    with atomic_write(tmp_path / "slow", replace=False) as stream:
        stream.write(b"slow")
        age(tmp_path)
        write(tmp_path / "quick", b"quick")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"slow": b"slow", "quick": b"quick"}


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path, scratch):
    with pytest.raises(PexError, match="already exists"), atomic_write(tmp_path / "one", replace=False):
        (tmp_path / "one").write_bytes(b"theirs")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"one": b"theirs"}


def test_the_mode_and_the_umask_apply(tmp_path, scratch):
    before = os.umask(0o027)
    try:
        write(tmp_path / "shared", b"")
        write(tmp_path / "private", b"", mode=0o400)
    finally:
        os.umask(before)
    assert {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {
        "shared": 0o640,
        "private": 0o400,
    }
