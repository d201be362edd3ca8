"""I/O, faults and disk bytes, and how the figures of one run fit together."""

import errno
import re
import shutil
import sys

import pytest

from tests.command import PROGRAMS
from tests.outcome import METRICS

FILE_IO = ("sync_io", "async_io", "read_bytes", "write_bytes")
EXPECTED = {
    "buffered_writes": (0, 10, 0, 40_960),
    "reads": (6, 0, 40_960, 0),
    "positioned": (2, 2, 130, 12_288),
    "syncs": (2, 0, 0, 0),
    "synced_writes": (2, 0, 0, 8192),
    "hints": (0, 1, 0, 0),
    "copies": (1, 1, 1000, 1000),
    "through_python": (0, 1, 0, 1000),
    "through_stdio": (0, 1, 0, 10),
    "not_files": (0, 0, 0, 0),
    "fails": (0, 0, 0, 0),
    "touches_pages": (0, 0, 0, 0),
    "reaches_disk": (1, 1, 0, 1_048_576),
}


def file_io(row, prefix=""):
    return tuple(row[prefix + name] for name in FILE_IO)


def check_known_amounts(outcome):
    error, disk_bytes = map(int, outcome.process.stdout.split())
    assert error == errno.EBADF
    assert {name: file_io(outcome[name], "inline_") for name in EXPECTED} == EXPECTED
    assert file_io(outcome["main"], "inline_") == (0, 0, 0, 0)
    assert file_io(outcome["main"], "cum_") == tuple(map(sum, zip(*EXPECTED.values(), strict=True)))
    assert 2000 <= outcome["touches_pages"]["inline_faults"] < 2100
    assert outcome["reaches_disk"]["inline_disk_bytes"] == pytest.approx(disk_bytes, abs=65_536)
    for row in outcome.flat:
        assert all(0 <= row[f"inline_{name}"] <= row[f"cum_{name}"] + 0.01 for name in METRICS), row
        assert row["cum_elapsed_us"] == pytest.approx(row["cum_cpu_us"] + row["cum_wait_us"], abs=0.01)


def test_known_amounts_in_a_tree(pex, python):
    check_known_amounts(pex.collect(python, PROGRAMS / "file_io.py"))


def test_known_amounts_in_a_flat_collection(pex):
    check_known_amounts(pex.collect(sys.executable, PROGRAMS / "file_io.py", definition="MYSTATS"))


def test_job_totals_agree_with_strace(pex):
    if not shutil.which("strace") or pex.plainly("strace", "true").returncode:
        pytest.skip("needs strace, and the right to use it")
    (pex.cwd / "input").write_text("".join(f"{number * 7919 % 10007}\n" for number in range(30_000)))
    command, env = ["sed", "-n", "w output", "input"], {"LC_ALL": "C"}
    pex.plainly("strace", "-y", "-s0", "-e", "trace=read,write", "-o", "trace", *command, env=env)
    calls = re.findall(r"^(read|write)\(\d+<(.*?)>.* = (\d+)$", (pex.cwd / "trace").read_text(), re.MULTILINE)
    reads = [int(size) for call, path, size in calls if call == "read" and ".so" not in path]
    writes = [int(size) for call, _, size in calls if call == "write"]
    job = pex.collect(*command, env=env).job("sed")
    assert sum(writes) == (pex.cwd / "input").stat().st_size
    assert (job["async_io"], job["write_bytes"]) == (len(writes), sum(writes))
    # The constructors of the program's libraries may read a file or two before the agent's has run.
    assert len(reads) - 6 <= job["sync_io"] <= len(reads)
    assert sum(writes) <= job["read_bytes"] <= sum(reads)


@pytest.mark.parametrize("program", ["language_features.py", "generators.py", "file_io.py"])
def test_flat_equals_the_flattened_tree(pex, program):
    def exact_figures(definition):
        outcome = pex.collect(sys.executable, "-B", PROGRAMS / program, definition=definition)
        names = ["calls", "calls_made", *(prefix + name for prefix in ("inline_", "cum_") for name in FILE_IO)]
        own = [row for row in outcome.flat if row["program"] == program and row["procedure"] != "<module>"]
        return {(row["procedure"], row["line"]): [row[name] for name in names] for row in own}

    flat = exact_figures("MYSTATS")
    assert len(flat) > 5
    assert flat == exact_figures("CALLTREE")


def test_functions_account_for_the_job(pex):
    outcome = pex.collect(sys.executable, "-c", "import work; work.burn(0.5)", env={"PYTHONPATH": str(PROGRAMS)})
    [job] = outcome.jobs
    assert 480_000 < sum(row["inline_cpu_us"] for row in outcome.flat) <= job["cpu_us"] * 1.02
    assert sum(row["inline_elapsed_us"] for row in outcome.flat) <= job["elapsed_us"] <= outcome.header["elapsed_us"]
    assert 2_000_000 < job["peak_memory_bytes"] < 100_000_000
