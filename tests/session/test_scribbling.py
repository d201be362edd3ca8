"""A job can write anything into the files that it shares with the runner. A readable collection still comes out."""

import os
import random
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from pex.abi.area import CELL_SIZE, ChunkKind, Node
from pex.abi.requests import RequestKind, RunnerRequest
from pex.abi.session import FileIo, JournalEntry, JournalKind
from pex.collectors.calls.area import Areas, copy_area
from pex.process.attach.memory import read_mappings
from pex.process.untrusted import LARGEST_FIGURE
from pex.runner.collection.build import retire_ended_jobs
from pex.session.monitor import ProcessMonitor
from pex.session.name_table import NameTable
from tests.command import wait_until
from tests.session.messes import MESSES, mess
from tests.session.scribbling import AREAS, SCRIBBLE, Scribbler


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", MESSES)
def test_scribbles(pex, kind):
    dice = random.Random(kind)
    with mess(pex, kind) as session:
        scribblers = [Scribbler(session, area, pex.cwd) for area in AREAS if AREAS[area][0] == kind]
        scribblers = [each for each in scribblers if each.stretches] or pytest.skip("needs the kernel's tracepoints")
        for _ in range(10 if kind in ("agent", "trace") else 20):
            dice.choice(scribblers).try_scribbles(dice.randbytes(SCRIBBLE.size * dice.randint(1, 16)))
        assert "damaged" not in " ".join(scribblers[0].try_scribbles(b"").warnings)


def make_hole(path):
    path.write_bytes(b"\1")
    os.truncate(path, 2**40)


def test_files_swapped_for_other_things(pex):
    pex.has_true_figures = False
    precious = pex.cwd / "precious"
    precious.write_text("mine")
    stand_ins = [os.mkfifo, Path.mkdir, make_hole, Path.exists, lambda path: path.symlink_to(precious)]
    with mess(pex, "flat") as session:
        site = session.own_site.path
        for number, make in enumerate(stand_ins):
            for path in (site / "control", site / "journal", site / f"1-{number}.area"):
                with suppress(FileNotFoundError):
                    path.rename(f"{path}.{number}")
                make(path)
            session.write_timeline(session.read_timeline())
            assert pex.session_state("MESS")
            pex.in_process("snapshot", "MESS", "--output", f"{number}.pex")
            assert pex.outcome(f"{number}.pex").calls("work") == 4
        pex.in_process("stop", "MESS")
    assert not session.memory.exists()
    assert precious.read_text() == "mine"


def set_in_paths(site, count, field, value):
    """In the latest paths of the first job. Returns the name of its area."""
    name = site.area_names()[0]
    areas = Areas([copy_area(site, name)], NameTable())
    cells = areas.cells(ChunkKind.PATHS)[areas.paths["parent"] > 0]
    with site.open(name, os.O_WRONLY) as area:
        for start in cells[-count:] * CELL_SIZE:
            os.pwrite(area, value.to_bytes(8, "little"), start + field.offset)
    return name


def test_only_totals_that_would_overflow_are_damage(pex):
    pex.has_true_figures = False
    with mess(pex, "tree") as session:
        site, week_s = session.own_site, 7 * 86400
        set_in_paths(site, 200, Node.elapsed, round(week_s * 1e9 * session.read_timeline().ticks_per_ns))
        pex.in_process("snapshot", "MESS", "--output", "weeks.pex")
        name = set_in_paths(site, 50, Node.calls, LARGEST_FIGURE)
        for number in range(2):
            subprocess.run(["cp", "--sparse=always", name, f"1-{number}.area"], cwd=site.path, check=True)
        pid, io = site.area_header(name).pid, FileIo(read_bytes=LARGEST_FIGURE)
        for _ in range(260):
            site.append_to_journal(JournalEntry(kind=JournalKind.JOB_EXECUTING, pid=pid, local_pid=pid, io=io))
        pex.in_process("stop", "MESS")
    weeks = pex.outcome("weeks.pex")
    assert sum(row["inline_elapsed_us"] for row in weeks.flat) == pytest.approx(200 * week_s * 1e6, rel=0.01)
    assert "2 of the jobs' data areas were damaged" in pex.outcome("MESS").warnings


def test_area_that_cannot_be_read_is_not_retired_in_silence(pex):
    with mess(pex, "flat") as session:
        site = session.own_site
        name = site.area_names()[0]
        header = site.area_header(name)
        site.append_to_journal(JournalEntry(kind=JournalKind.JOB_REAPED, pid=header.pid, local_pid=header.pid, ticks=1))
        os.link(site.path / name, site.path / "1-1.area")
        retire_ended_jobs(session, ProcessMonitor(session).load())
        pex.in_process("stop", "MESS")
    assert "2 of the jobs' data areas were damaged" in pex.outcome("MESS").warnings


def test_requests_that_cannot_be_met(pex, puppet):
    areas = pex.keep_areas_in_sight()
    puppet.start("ASKS", "CALLTREE")
    [pipe], pid = areas.glob("*/*/requests"), puppet.process.pid
    (pex.cwd / "hole").touch()
    os.truncate(pex.cwd / "hole", 2**40)
    for path in ("/dev/zero", "hole"):
        puppet(f"received.append(__import__('mmap').mmap(os.open({path!r}, os.O_RDONLY), 4096, 2))")
    odd = [each for each in read_mappings(pid) if each.name in ("zero", "hole")]
    requests = [RunnerRequest(RequestKind.WANT_PATCHES, pid, answer=2**63)]
    requests += [RunnerRequest(RequestKind.WANT_PLAN, pid, each.start, number) for number, each in enumerate(odd)]
    with pipe.open("wb") as stream:
        stream.writelines(map(bytes, requests))
    wait_until(lambda: all(any(areas.glob(f"*/*.plans/{number:016x}")) for number in range(2)))
    assert pex.session_state("ASKS") == "collecting"
