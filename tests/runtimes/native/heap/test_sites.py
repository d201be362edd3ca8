"""The call path of a native allocation, with the line in each frame."""

import pytest

from tests.runtimes.native.heap.stacks import PROGRAMS, WITHOUT_HOOKS

slow = pytest.mark.slow
PATHS = PROGRAMS / "paths.c"
ROUNDS = 3
_IN_ONE_ROUND = {
    1: "once first wrapper",
    11: "once second wrapper",
    2: "again first wrapper",
    12: "again second wrapper",
    20: "few small",
    200: "many large wrapper",
    31: "copies",
    50: "sorts compares wrapper",
    60: "descends deeper deeper deepest wrapper",
    70: "leaves jumps wrapper",
    71: "lands wrapper",
    80: "raises handles wrapper",
    90: "runs wrapper",
}
LEAKS = {ROUNDS * size: path for size, path in _IN_ONE_ROUND.items()}


@pytest.mark.parametrize(
    ("build", "keys"),
    [
        ("gcc -O2", {}),
        pytest.param("gcc -O2", {"dtaorg": "*FLAT"}, marks=slow),
        pytest.param("gcc -O2 -fno-pie -no-pie -fno-plt", {}, marks=slow),
        pytest.param("gcc -O0", {}, marks=slow),
        pytest.param("clang -O2", {}, marks=slow),
        pytest.param("gcc -O2 -fno-asynchronous-unwind-tables", {}, marks=slow),
    ],
)
def test_each_frame_has_its_line(heap, built, build, keys):
    stacks = heap(built(PATHS, build), **keys)
    assert stacks.marked_leaks(PATHS) == LEAKS
    assert stacks.leaks()[ROUNDS * 31][-1].endswith("strdup")


@slow
def test_without_hooks_only_a_choice_of_tail_calls_has_no_line(heap, built):
    leaks = heap(built(PATHS, "gcc -O2"), **WITHOUT_HOOKS).marked_leaks(PATHS)
    assert leaks == LEAKS | {ROUNDS * 20: "few ?", ROUNDS * 200: "many ?"}


@slow
def test_a_sanitized_program(heap, built):
    leaks = heap(built(PATHS, "gcc -O0 -fsanitize=address"), env={"ASAN_OPTIONS": "detect_leaks=0"}).marked_leaks(PATHS)
    assert set(leaks.values()) == set(LEAKS.values())
    assert all(leaks[size] == path for size, path in LEAKS.items() if "sorts" not in path)  # Its qsort compares more.


@slow
def test_a_stripped_program_keeps_its_paths_apart(heap, built):
    leaks = heap(built(PATHS, "gcc -O2 -s")).leaks()
    assert LEAKS.keys() <= leaks.keys()
    leaks = {size: leaks[ROUNDS * size] for size in _IN_ONE_ROUND}
    assert leaks[1] == leaks[12] != leaks[71]
    assert leaks[1][-1] == leaks[71][-1] == leaks[200][-1]
