"""The file in which system calls are counted. `abi/session.h` explains it. Jobs write it, so all is checked."""

import ctypes
import os
import resource
from dataclasses import dataclass, field
from pathlib import Path

from pex.abi.session import (
    CALL_FRAMES,
    CALL_SLOT_SIZE,
    FIRST_CALL_SLOT,
    CallsHeader,
    CallSlot,
    CodeSlot,
    MappingSlot,
    SlotKind,
)
from pex.process.untrusted import LARGEST_TOTAL, figure, read_structure, stored_bytes, text
from pex.runtimes.python.code_objects import Code

FILE_NAME = "calls"
_HEADER_SIZE = FIRST_CALL_SLOT * CALL_SLOT_SIZE
_LONGEST_TEXT, _LONGEST_CODE = 16_384, 1 << 19


@dataclass(frozen=True)
class Unit:
    """An executable or a library."""

    path: str
    inode: int


@dataclass(frozen=True)
class Calls:
    pid: int
    tid: int
    tick: int
    number: int
    count: int
    frames: tuple[tuple[Unit | Code, int], ...]
    """Innermost first, each with its address or its line."""
    is_whole: bool


@dataclass
class Slots:
    calls: list[Calls] = field(default_factory=list)
    counting: list[tuple[int, int]] = field(default_factory=list)
    """The jobs that count their own calls: each pid, and the tick at which it began to."""
    unattributed: dict[int, int] = field(default_factory=dict)
    """The calls for which there was no slot, by number."""
    is_damaged: bool = False


def create(path: Path, size: int) -> None:
    path.touch(0o600)
    path.write_bytes(bytes(_HEADER_SIZE))
    allowed = resource.getrlimit(resource.RLIMIT_FSIZE)[0] % 2**64
    os.truncate(path, max(min(size, allowed), 2 * _HEADER_SIZE))


def read(descriptor: int) -> Slots:
    header = read_structure(CallsHeader, descriptor)
    data = os.pread(descriptor, min(stored_bytes(descriptor), _HEADER_SIZE + header.slots_used * CALL_SLOT_SIZE), 0)
    found = Slots(unattributed={number: figure(count) for number, count in enumerate(header.unattributed) if count})
    units: dict[int, Unit | Code] = {}
    index = FIRST_CALL_SLOT
    while (offset := index * CALL_SLOT_SIZE) + CALL_SLOT_SIZE <= len(data):
        slot = CallSlot.from_buffer_copy(data, offset)
        if slot.kind == SlotKind.SLOT_CALLS and slot.count:
            found.calls.append(_calls(slot, units))
        elif slot.kind == SlotKind.SLOT_COUNTING:
            found.counting.append((slot.pid, slot.ticks))
        elif slot.kind == SlotKind.SLOT_OBJECT:
            unit = MappingSlot.from_buffer_copy(data, offset)
            start = offset + ctypes.sizeof(MappingSlot)
            end = start + min(unit.text_size, _LONGEST_TEXT)
            units[index] = Unit(text(data[start:end]).partition("\0")[0], unit.inode)
            index = (end - 1) // CALL_SLOT_SIZE
        elif slot.kind == SlotKind.SLOT_PYTHON:
            code = CodeSlot.from_buffer_copy(data, offset)
            start = offset + ctypes.sizeof(CodeSlot)
            end = start + min(sum(code.sizes), _LONGEST_CODE)
            units[index] = Code.of(code, data[start:end])
            index = (end - 1) // CALL_SLOT_SIZE
        index += 1
    total = sum(calls.count for calls in found.calls) + sum(found.unattributed.values())
    return found if total < LARGEST_TOTAL else Slots(is_damaged=True)


def _calls(slot: CallSlot, units: dict[int, Unit | Code]) -> Calls:
    frames: list[tuple[Unit | Code, int]] = []
    is_whole = bool(slot.is_whole) and slot.depth <= CALL_FRAMES
    for frame in slot.frames[: min(slot.depth, CALL_FRAMES)]:
        unit = units.get(frame.slot)
        if unit is None:
            is_whole = False
            break
        if isinstance(unit, Unit):
            frames.append((unit, frame.position))
        elif not unit.is_shim:
            frames.append((unit, unit.line_at(frame.position)))
    return Calls(slot.pid, slot.tid, slot.ticks, slot.number, figure(slot.count), tuple(frames), is_whole)
