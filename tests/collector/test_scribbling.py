"""A job can write anything into the files that it shares with the runner. A readable collection still comes out."""

import ctypes
import json
import os
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pex.cli.main import pex as command_line
from pex.collector.layout import AreaHeader, Control
from tests.command import PROGRAMS, wait_until

EDGES = [0, 1, 2, 3, 128, 129, 2**31 - 1, 2**31, 2**32 - 1, 2**55, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
WORDS = st.one_of(
    st.sampled_from(EDGES).map(lambda number: number.to_bytes(8, "little")),
    st.sampled_from(EDGES).map(lambda number: number.to_bytes(8, "little")[:4]),
    st.binary(min_size=1, max_size=64),
)


@pytest.fixture
def site(request, pex, puppet):
    """That of a suspended session, with threads, open frames, folds, and children that ended in several ways."""
    areas = pex.keep_areas_in_sight()
    puppet.start("MESS", pex.define(dtaorg=getattr(request, "param", "*HIER"), maxstg=400))
    puppet("call_f(3), in_child(2), start_held_thread()")
    puppet(f"os.system('{sys.executable} {PROGRAMS / 'many_paths.py'} 12; kill -9 $$')")
    pex("suspend", "MESS")
    puppet("call_f(1)")
    wait_until(lambda: puppet.process.status() == "sleeping")
    [path] = areas.glob("*/*[0-9]")
    return path


def stretches_in_use(site):
    """Each is a file, an offset and a length."""
    stretches = [(site / "journal", 0, (site / "journal").stat().st_size)] * 6
    stretches.append((site / "control", Control.storage_used.offset, 16))
    for area in sorted(site.glob("*.area")):
        header = AreaHeader.from_buffer_copy(area.read_bytes())
        stretches.append((area, 0, ctypes.sizeof(header)))
        stretches += [(area, region.start, min(region.used, 2048)) for region in header.regions if region.used]
    return stretches


def swap(path, offset, content):
    with path.open("r+b") as file:
        old = os.pread(file.fileno(), len(content), offset)
        os.pwrite(file.fileno(), content[: len(old)], offset)
    return old


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("site", ["*HIER", "*FLAT"], indirect=True)
def test_scribbles(pex, site):
    """The commands run in this process, since there are hundreds."""
    stretches, output = stretches_in_use(site), str(pex.cwd / "mess.pex")
    scribble = st.tuples(st.integers(0, 63), st.integers(0, 511), st.one_of(WORDS, st.integers(0, 511)))

    def run(*arguments):
        result = CliRunner().invoke(command_line, arguments, env=pex.env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    @settings(
        max_examples=int(os.environ.get("PEXPLORE_TEST_EXAMPLES", 100)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(scribble, min_size=1, max_size=12))
    def check(scribbles):
        undo = []
        try:
            for which, word, content in scribbles:
                path, start, length = stretches[which % len(stretches)]
                if isinstance(content, int):  # Another word of the same stretch: it may be a valid cell or pid.
                    with path.open("rb") as file:
                        content = os.pread(file.fileno(), 4, start + content * 4 % length)
                undo.append((path, start + word * 4 % length, swap(path, start + word * 4 % length, content)))
            run("snapshot", "MESS", "--output", output, "--replace")
        finally:
            for change in reversed(undo):
                swap(*change)
        assert output not in "".join(json.loads(run("report", output, "--format", "json"))["warnings"])
        run("report", output, "--type", "task", "--tree")

    check()


@pytest.mark.parametrize("stand_in", ["pipe", "link", "directory", "hole", "nothing"])
def test_files_swapped_for_other_things(pex, site, stand_in):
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
