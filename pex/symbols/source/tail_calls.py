"""Giving tail calls their frames and lines on the heap's stacks.

A function that ends with a jump leaves no return address. A hook records such a frame by the function's entry, and the
jump is then found in its code. With no hook, the caller's call still says which function it went to.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pex.abi.heap import HEAP_TAIL_CALL
from pex.abi.instructions import FLOW_BRANCH, FLOW_INDIRECT_JUMP, FLOW_JUMP
from pex.arch.current import decoding
from pex.arch.machine_code import Function
from pex.model.columns import NONE, Column, group_ids
from pex.model.numbering import Numbering
from pex.model.samples.code import Location
from pex.model.samples.located import LocatedStacks
from pex.symbols.demangle import original
from pex.symbols.elf.file import MALFORMED
from pex.symbols.elf.plt import import_called
from pex.symbols.source.address_map import AddressMap
from pex.symbols.source.symbolize import Build

_ALLOCATOR = re.compile(r"alloc|memalign|^_Zn[wa]|^(tc|mi)_")


class _Jump(NamedTuple):
    address: int
    target: int
    """0 for a jump through a pointer."""
    name: str
    """The symbol that it leads to, or empty."""
    is_import: bool


class _Code:
    """The functions of one image around these return addresses and entries, and those that are called there."""

    def __init__(self, build: Build, addresses: set[int]) -> None:
        self.elf = elf = build.elf
        calls = {at: decoding.call_before(elf.bytes_at, at + 1) for at in addresses if not at & HEAP_TAIL_CALL}
        self._called = {at: call.target for at, call in calls.items() if call and call.target}
        around = {at & ~HEAP_TAIL_CALL for at in addresses} | set(self._called.values())
        self.function_at = AddressMap(elf, build.debug, "", around).function_at
        self.jumps_out = cache(self._jumps_out)

    def called_at(self, address: int) -> Function | None:
        function = self.function_at(self._called.get(address, 0))
        is_stub = function and function.section.name.startswith((".plt", ".iplt"))
        return function if function and function.address == self._called.get(address) and not is_stub else None

    def _jumps_out(self, function: Function) -> list[_Jump]:
        jumps = []
        for each in decoding.instructions_of(function):
            is_jump = each.flow in (FLOW_JUMP, FLOW_BRANCH, FLOW_INDIRECT_JUMP)
            if is_jump and not function.address <= each.target < function.end:
                imported, own = import_called(self.elf, each), self.function_at(each.target)
                jumps.append(_Jump(each.address, each.target, imported or (own.symbol if own else ""), bool(imported)))
        return jumps


class _TailCalls:
    def __init__(self, locations: list[Location], builds: Mapping[int, Build]) -> None:
        self._locations, self._number = locations, Numbering(locations)
        addresses: dict[int | None, set[int]] = {image: set() for image in builds}
        for at in locations:
            if at.image in builds and at.address is not None:
                addresses[at.image].add(at.address)
        self._code: dict[int | None, _Code] = {}
        for image, build in builds.items():
            with suppress(*MALFORMED):
                self._code[image] = _Code(build, addresses[image])

    def jump_between(self, caller: int, callee: int) -> int:
        """The location of the tail call that leads from one to the other, or NONE. The allocator's is NONE."""
        at = self._locations[caller]
        code, entry = self._code.get(at.image), (at.address or 0) & ~HEAP_TAIL_CALL
        is_recorded, found = entry != (at.address or 0), None
        with suppress(*MALFORMED):
            function = code and (code.function_at(entry) if is_recorded else code.called_at(entry))
            if code and function:
                found = self._jump_to(at, function, None if callee == NONE else self._locations[callee], is_recorded)
        if found is None and not is_recorded:
            return NONE
        return self._number(replace(at, address=entry if found is None else found))

    def _jump_to(self, at: Location, function: Function, callee: Location | None, is_recorded: bool) -> int | None:
        code = self._code[at.image]
        if callee is None:
            jumps = code.jumps_out(function)
            fitting = [jump for jump in jumps if _ALLOCATOR.search(jump.name) and (is_recorded or jump.is_import)]
            if fitting and not is_recorded and len(jumps) > 1:  # Any of the others may have led there too.
                return function.address
        else:
            address, other = (callee.address or 0) & ~HEAP_TAIL_CALL, self._code.get(callee.image)
            reached = other.function_at(address) if other else None
            is_same = reached and reached.symbol and original(reached.symbol) == original(function.symbol)
            if not is_recorded and other is code and (reached is function or is_same):
                return None
            jumps = code.jumps_out(function)
            fitting = [jump for jump in jumps if reached and other and _leads_to(jump, reached, other, other is code)]
        if is_recorded and not fitting:
            fitting = jumps if len(jumps) == 1 else [jump for jump in jumps if not jump.target][-1:]
        return fitting[0].address if fitting else None


def _leads_to(jump: _Jump, function: Function, code: _Code, is_same_image: bool) -> bool:
    if jump.is_import:
        return any(start == function.address for start, _ in code.elf.symbol_tables[1].definitions(jump.name))
    return is_same_image and jump.target == function.address


def place_tail_calls(code: LocatedStacks, builds: Mapping[int, Build]) -> None:
    """Runs before locations are named. Afterwards no address has HEAP_TAIL_CALL."""
    old, locations = code.stacks, code.locations
    is_native = code.rows_where(lambda at: at.image is not None)
    is_recorded = code.rows_where(lambda at: (at.address or 0) & HEAP_TAIL_CALL)
    tail_calls = _TailCalls(locations, {image: it for image, it in builds.items() if not code.images[image].is_system})

    def jumps(rows: Column, callers: Column, callees: Column) -> Column:
        found, (pair, first) = np.full(len(old), NONE), group_ids(callers[rows], callees[rows] - NONE)
        pairs = zip(callers[rows[first]].tolist(), callees[rows[first]].tolist(), strict=True)
        found[rows] = np.array([tail_calls.jump_between(*each) for each in pairs], np.int64)[pair]
        return found

    # A row may get a new one above it, for the jump that led to it, and one below, for a jump to the allocator.
    has_caller = (old.parent != NONE) & is_native[old.parent]
    above = jumps(np.flatnonzero(has_caller), old.location[old.parent], old.location)
    below = jumps(np.flatnonzero(is_recorded | is_native & old.has_figures()), old.location, np.full(len(old), NONE))
    has_above, has_below = above != NONE, (below != NONE) & ~is_recorded
    counts = 1 + has_above.astype(np.int64) + has_below
    origin, last = np.repeat(np.arange(len(old)), counts), np.cumsum(counts) - 1
    own = last - has_below
    location, parent = old.location[origin], np.arange(len(origin)) - 1
    location[own[has_above] - 1], location[last[below != NONE]] = above[has_above], below[below != NONE]
    # A recorded frame gives way to a copy for each of its callees, as each may have a jump of its own.
    caller = np.append(own, NONE)[old.parent]
    caller_of_own = np.where(has_above, own - 1, caller)
    is_copy = has_caller & is_recorded[old.parent]
    parent[own - has_above] = np.where(is_copy, caller_of_own[old.parent], caller)
    is_unused = is_copy & ~old.has_figures()[old.parent]
    location[own[old.parent[is_unused]]] = above[is_unused]
    code.replace_stacks(old.rebuilt(origin, location, parent, last), last)
    locations[:] = [replace(at, address=at.address & ~HEAP_TAIL_CALL) if at.address else at for at in locations]
