"""Four stages of short calls in the standard library. The arguments scale the first one's work and the others'."""

import ast
import sys
import textwrap
import tomllib
from fractions import Fraction

TREE = ast.parse("def area(shape):\n    return sum(side * 2 for side in shape.sides if side > 0) / len(shape)\n" * 4)
TOML = "".join(f'[server{number}]\nhost = "web{number}"\nports = [80, 443]\n' for number in range(8))


def stage_unparse(turns: int) -> None:
    for _ in range(turns):
        ast.unparse(TREE)


def stage_parse(turns: int) -> None:
    for _ in range(turns):
        tomllib.loads(TOML)


def stage_add(turns: int) -> None:
    for _ in range(turns):
        sum(Fraction(1, number % 7 + 1) for number in range(100))


def stage_wrap(turns: int) -> None:
    for _ in range(turns):
        textwrap.fill(TOML * 3, 40)


first, others = map(float, sys.argv[1:])
stage_unparse(round(250 * first))
for stage in (stage_parse, stage_add, stage_wrap):
    stage(round(250 * others))
