"""The file in which system calls are counted. `abi/syscall_slots.h` explains it. Jobs write it, so all is checked."""

import ctypes
import os
import resource
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path

from pex.abi.store import CodeKind
from pex.abi.syscall_slots import (
    CALL_FRAMES,
    CALL_SLOT_SIZE,
    FIRST_CALL_SLOT,
    MOST_LINE_RUNS,
    CallsHeader,
    CallSlot,
    FunctionSlot,
    LineRun,
    MappingSlot,
    SlotKind,
)
from pex.process.untrusted import LARGEST_TOTAL, figure, read_structure, stored_bytes, text

FILE_NAME = "calls"
_HEADER_SIZE = FIRST_CALL_SLOT * CALL_SLOT_SIZE
_LONGEST_TEXT = 16_384
_FUNCTION_KINDS = set(CodeKind) - {CodeKind.MAPPED_FILE}


@dataclass(frozen=True)
class MappedFile:
    """An executable or a library."""

    path: str
    inode: int


@dataclass(frozen=True)
class Function:
    """A function of a managed runtime."""

    kind: int
    names: tuple[str, ...]
    """The function's file, module and qualified name."""
    first_line: int
    runs: bytes = field(compare=False)

    def line_at(self, instruction: int) -> int:
        """0 if it is not known."""
        words = memoryview(self.runs).cast("I")
        ends, lines = words[::2], words[1::2]
        run = bisect_right(ends, instruction)
        return lines[run] if run < len(lines) else 0


@dataclass(frozen=True)
class Calls:
    pid: int
    tid: int
    tick: int
    number: int
    count: int
    frames: tuple[tuple[MappedFile | Function, int], ...]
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
    codes: dict[int, MappedFile | Function] = {}
    index = FIRST_CALL_SLOT
    while (offset := index * CALL_SLOT_SIZE) + CALL_SLOT_SIZE <= len(data):
        slot = CallSlot.from_buffer_copy(data, offset)
        if slot.kind == SlotKind.SLOT_CALLS and slot.count:
            found.calls.append(_calls(slot, codes))
        elif slot.kind == SlotKind.SLOT_COUNTING:
            found.counting.append((slot.pid, slot.ticks))
        elif slot.kind == SlotKind.SLOT_OBJECT:
            code = MappingSlot.from_buffer_copy(data, offset)
            start = offset + ctypes.sizeof(MappingSlot)
            end = start + min(code.text_size, _LONGEST_TEXT)
            codes[index] = MappedFile(text(data[start:end]).partition("\0")[0], code.inode)
            index = (end - 1) // CALL_SLOT_SIZE
        elif slot.kind == SlotKind.SLOT_FUNCTION:
            function = FunctionSlot.from_buffer_copy(data, offset)
            start = offset + ctypes.sizeof(FunctionSlot)
            middle = start + min(function.run_count, MOST_LINE_RUNS) * ctypes.sizeof(LineRun)
            end = middle + min(function.text_size, _LONGEST_TEXT)
            names = tuple(text(data[middle:end]).split("\0")[:3])
            if function.code_kind in _FUNCTION_KINDS and len(names) == 3:
                codes[index] = Function(function.code_kind, names, max(function.first_line, 0), data[start:middle])
            index = (end - 1) // CALL_SLOT_SIZE
        index += 1
    total = sum(calls.count for calls in found.calls) + sum(found.unattributed.values())
    return found if total < LARGEST_TOTAL else Slots(is_damaged=True)


def _calls(slot: CallSlot, codes: dict[int, MappedFile | Function]) -> Calls:
    frames: list[tuple[MappedFile | Function, int]] = []
    is_whole = bool(slot.is_whole) and slot.depth <= CALL_FRAMES
    for frame in slot.frames[: min(slot.depth, CALL_FRAMES)]:
        code = codes.get(frame.slot)
        if code is None:
            is_whole = False
            break
        frames.append((code, code.line_at(frame.position) if isinstance(code, Function) else frame.position))
    return Calls(slot.pid, slot.tid, slot.ticks, slot.number, figure(slot.count), tuple(frames), is_whole)
