"""When disk, memory or descriptors run out, the job finishes and pex says why."""

import sys

import pytest

from tests.command import PEX, PROGRAMS
from tests.sanitized import unless_sanitized

MANY_PATHS = [sys.executable, PROGRAMS / "many_paths.py", 15]
LEAVES = 2**15


@pytest.mark.parametrize("size", ["96k", "128k", "200k", "600k"])
def test_data_areas_fill_their_disk(pex, small_disk, size):
    outcome = pex.collect(*MANY_PATHS, under=small_disk(size), env={"PEXPLORE_DATA_AREAS": "small"})
    assert (outcome.process.stdout, outcome.process.stderr) == (f"{LEAVES}\n", "")
    assert "No space was left" in outcome.warnings
    assert not outcome.header["complete"]


def test_job_fills_the_disk_of_the_data_areas_and_then_starts_another(pex, small_disk):
    command = ["sh", "-c", 'cat /dev/zero > small/filler 2> /dev/null; "$@"; exit 3', "sh", *MANY_PATHS]
    outcome = pex.collect(*command, under=small_disk("1m"), env={"PEXPLORE_DATA_AREAS": "small"}, status=3)
    assert (outcome.process.stdout, outcome.process.stderr) == (f"{LEAVES}\n", "")
    assert "No space was left" in outcome.warnings


@pytest.mark.parametrize("variable", ["PEXPLORE_DATA_AREAS", "PEXPLORE_LIBRARY"])
def test_no_room_to_begin(pex, small_disk, variable):
    under = small_disk("16k", 'cat /dev/zero > small/filler 2> /dev/null; "$@"; end=$?; find small -type f; exit $end')
    result = pex("run", "MYSTATS", "--", "echo", "ran", under=under, env={variable: "small"}, status=2)
    assert result.stdout == "small/filler\n"
    assert "No space left" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("begin", ["run MYSTATS --name FULL", "start FULL MYSTATS"])
def test_library_fills_and_the_data_is_kept(pex, small_disk, begin):
    script = f"""
        "$1" {begin} -- sh -c 'cat /dev/zero > small/filler 2> /dev/null; exec "$@"' sh "$2" "$3" 15 | cat
        "$1" stop FULL --output saved.pex
    """
    command = [*small_disk("64k", script), PEX, *MANY_PATHS[:2]]
    result = pex.plainly(*command, env={"PEXPLORE_LIBRARY": "small"})
    assert (result.returncode, result.stdout) == (0, f"{LEAVES}\n"), result.stderr
    assert "Traceback" not in result.stderr
    assert begin.startswith("start") or "pex stop FULL --output FILE" in result.stderr
    assert pex.outcome("saved.pex").calls("leaf") == LEAVES


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit",
    [
        pytest.param("-v 100000", marks=unless_sanitized("the runtime takes terabytes of addresses")),
        "-f 4000",
        "-n 8",
        "-s 256",
    ],
)
def test_job_under_a_limit_is_still_counted(pex, limit):
    outcome = pex.unnoticed("sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *MANY_PATHS)
    assert (outcome.process.stdout, outcome.calls("leaf")) == (f"{LEAVES}\n", LEAVES)


@pytest.mark.parametrize("blocks", [0, 8, 100])
def test_job_that_may_write_next_to_nothing(pex, blocks):
    pex.has_true_figures = False  # Nobody can tell of a child's CPU time.
    outcome = pex.unnoticed("sh", "-c", f'ulimit -f {blocks}; "$@"; exit $?', "sh", sys.executable, "-c", "print(1)")
    assert outcome.process.stdout == "1\n"
    assert "ulimit -f" in outcome.warnings
    assert "`syscall` instruction" not in outcome.warnings
    assert not outcome.header["complete"]


@pytest.mark.parametrize(
    "limit",
    [
        pytest.param("-v 1000000", marks=unless_sanitized("the runtime takes terabytes of addresses")),
        "-f 4000",
        "-n 20",
    ],
)
def test_pex_itself_under_a_limit(pex, limit):
    outcome = pex.collect(*MANY_PATHS, under=["sh", "-c", f'ulimit {limit}; exec "$@"', "sh"], definition="MYSTATS")
    assert (outcome.process.stderr, outcome.calls("leaf")) == ("", LEAVES)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("-f 8", "File too large"),
        pytest.param("-v 300000", "ulimit -v", marks=unless_sanitized("the runtime takes terabytes of addresses")),
    ],
)
def test_pex_under_a_limit_too_low_for_it(pex, limit, cause):
    under = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh"]
    result = pex("run", "MYSTATS", "--", "echo", "ran", under=under, status=2)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
    assert cause in result.stderr
