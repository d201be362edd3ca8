"""`pex doctor`."""

import json
import os
import sys

import pytest


@pytest.fixture
def commands(pex):
    """The only directory on PATH."""
    (folder := pex.cwd / "bin").mkdir()
    pex.env["PATH"] = str(folder)
    return folder


def findings(pex, **options):
    found = {}
    for row in json.loads(pex("doctor", "--format", "json", **options).stdout)["probes"]:
        found.setdefault(row["probe"], []).append(f"{row['works']}: {row['detail']}")
    return found


def test_all_is_tried_and_nothing_is_left(pex, commands):
    areas = pex.keep_areas_in_sight()
    (scratch := pex.cwd / "scratch").mkdir()
    (commands / "python3").symlink_to(sys.executable)
    (commands / "python").symlink_to(sys.executable)
    (commands / "python3.12").write_text("#!/bin/sh\necho not switched on >&2; exit 127")
    (commands / "python3.12").chmod(0o755)
    result = pex("doctor", env={"TMPDIR": str(scratch), "COLUMNS": "1000"})
    rows = {line[:10].strip(): line[10:].split(maxsplit=1) for line in result.stdout.splitlines()[1:]}
    assert list(rows) == [
        "launch",
        "attach",
        "native",
        "sample",
        "trace",
        "outside",
        "svc",
        "data areas",
        "clock",
        "library",
        "python",
    ]
    assert [rows[probe][0] for probe in ("launch", "native", "outside", "library", "python")] == ["yes"] * 5
    assert rows["attach"][0] == "yes" or (os.geteuid() and "ptrace_scope" in rows["attach"][1])
    assert {rows["sample"][0], rows["trace"][0]} <= {"yes", "partly"}
    assert str(areas) in rows["data areas"][1]
    assert (result.stdout.count("CPython"), result.stderr) == (1, "")
    assert [*areas.iterdir(), *scratch.iterdir(), pex.library.exists()] == [False]


def test_without_ptrace_only_attaching_is_missing(pex, forbidden, commands):
    found = findings(pex, under=forbidden)
    assert [found[probe][0].partition(":")[0] for probe in ("launch", "attach", "outside")] == ["yes", "no", "yes"]
    assert "ptrace_scope" in found["attach"][0]
    assert found["sample"][0].startswith("partly: Perf events are forbidden")
    assert found["trace"][0].startswith("partly: Traced a command's calls. There are no fault or switch events")
    assert found["python"] == ["no: There is none on PATH. pex counts the calls of CPython 3.11 to 3.15."]


def test_unusable_directories_come_with_their_cures(pex, commands):
    (pex.cwd / "file").touch()
    found = findings(pex, env={"PEXPLORE_DATA_AREAS": "absent", "PEXPLORE_LIBRARY": "file/library"})
    for probe, cure in {"launch": "DATA_AREAS", "data areas": "DATA_AREAS", "library": "LIBRARY"}.items():
        assert found[probe][0].startswith("no: ") and f"PEXPLORE_{cure}" in found[probe][0]


def test_open_library_and_old_python(pex, commands, old_python):
    (pex.library / "collections").mkdir(parents=True)
    (pex.library / "collections").chmod(0o755)
    (commands / "python3").symlink_to(old_python)
    found = findings(pex)
    assert found["library"][0].startswith("partly: ") and "chmod 700" in found["library"][0]
    assert found["python"][0].startswith(f"no: CPython {old_python.label}.")
