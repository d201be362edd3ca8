"""A function's first instructions do the same after they are moved. One that cannot be patched is listed."""

import pytest


@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O0 -fno-pie -no-pie"])
def test_odd_prologues(profile, built, build):
    figures = profile(built("odd_prologues.c", build))
    moved = "short_branch near_branch short_jump relative_operand padded calls_at_once/plain jumps_to_import/labs"
    moved += " calls_through_register/negated calls_import_at_once/labs"
    figures.assert_paths({f"main/{path}": 5 for path in moved.split()})
    assert {skipped.procedure: skipped.reason for skipped in figures.data.skipped} == {
        "too_short": "it is shorter than a jump",
        "calls_too_soon": "it makes a call in its first five bytes",
        "loops_into_start": "a branch lands in its first five bytes",
        "loops_to_start": "a loop begins at its first instruction",
        "counts_down": "its first instructions cannot be moved",
    }
    assert figures.paths["main/negated"] == 5
