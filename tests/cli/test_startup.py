"""What a command puts off to start sooner works as ever once it is needed."""

import sys

_USES = """
from pex.cli.startup import lighten_imports
lighten_imports()
import dataclasses, importlib.metadata
from importlib.metadata import entry_points

@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: int
    name: str = "origin"

class Loose(Point):
    def __eq__(self, other):
        return other is None or super().__eq__(other)

for _ in range(2):
    assert Loose(1) == Loose(1) == None and Point(1) == Point(x=1) != Point(2) and len({Point(1), Point(1)}) == 1
    assert repr(dataclasses.replace(Point(1), name="a")) == "Point(x=1, name='a')"
    try:
        Point(1).x = 2
    except dataclasses.FrozenInstanceError:
        print("frozen")
    assert "_pex" in entry_points(group="console_scripts").names and importlib.metadata.version("click")
"""


def test_dataclasses_and_package_metadata(pex):
    assert pex.plainly(sys.executable, "-c", _USES, check=True).stdout.split() == ["frozen"] * 2
