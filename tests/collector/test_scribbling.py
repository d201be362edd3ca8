"""A job can write anything into the files that it shares with the runner. A readable collection still comes out."""

import os
import random

import pytest

from tests.collector.scribbling import SCRIBBLE, Scribbler, make_mess


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["tree", "flat", "trace"])
def test_scribbles(pex, puppet, kind):
    scribbler, dice = Scribbler(pex, puppet, kind), random.Random(kind)
    for _ in range(25):
        scribbler.try_scribbles(dice.randbytes(SCRIBBLE.size * dice.randint(1, 16)))


@pytest.mark.parametrize("stand_in", ["pipe", "link", "directory", "hole", "nothing"])
def test_files_swapped_for_other_things(pex, puppet, stand_in):
    site = make_mess(pex, puppet, "tree")
    (pex.cwd / "precious").write_text("mine")
    for path in [site / "control", site / "journal", site / "1-1.area"]:
        path.unlink(missing_ok=True)
        if stand_in == "pipe":
            os.mkfifo(path)
        elif stand_in == "link":
            path.symlink_to(pex.cwd / "precious")
        elif stand_in == "directory":
            path.mkdir()
        elif stand_in == "hole":
            path.write_bytes(b"\1")
            os.truncate(path, 2**40)
    pex("list", "sessions")
    pex("stop", "MESS")
    assert pex.outcome("MESS").calls("f") == 5
    assert (pex.cwd / "precious").read_text() == "mine"
