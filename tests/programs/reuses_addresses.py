"""Runs functions whose code and name take the addresses of the one before. The name and the module change in turn.

python reuses_addresses.py COUNT SECONDS
"""

import sys
from types import FunctionType

from work import burn


def model():
    burn(float(sys.argv[2]))


def at(address, make):
    """The allocator soon hands out a block that was freed, if the others are kept."""
    others = [make()]
    while address and id(others[-1]) != address and len(others) < 10_000:
        others.append(make())
    return others[-1]


name_at = code_at = None
for number in range(int(sys.argv[1])):
    name = at(name_at, lambda number=number: f"made{number // 2}")
    code = at(code_at, lambda name=name: model.__code__.replace(co_qualname=name))
    name_at, code_at = id(name), id(code)
    FunctionType(code, {"__name__": f"module{(number + 1) // 2}", "burn": burn, "sys": sys})()
    del name, code
