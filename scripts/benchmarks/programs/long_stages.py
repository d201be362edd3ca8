"""Four loops that call nothing, one after the other. The arguments scale the first one's work and the others'."""

import sys

TURNS = 1_200_000


def stage_count(turns: int) -> None:
    for _ in range(3 * turns):
        pass


def stage_add(turns: int) -> None:
    total = 0
    for number in range(turns):
        total += number & 7


def stage_index(turns: int) -> None:
    table = {}
    for number in range(turns):
        table[number & 1023] = number


def stage_format(turns: int) -> None:
    for number in range(turns // 2):
        _ = f"item {number}"


first, others = map(float, sys.argv[1:])
stage_count(round(TURNS * first))
for stage in (stage_add, stage_index, stage_format):
    stage(round(TURNS * others))
