"""The file in which system calls are counted. `abi/syscall_slots.h` explains it. Jobs write it, so all is checked."""

import ctypes
import os
import resource
import struct
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pex.abi.store import FIRST_CODE, CodeKind
from pex.abi.syscall_slots import (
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
from pex.collectors.syscalls.tally import CUT, NO_STACK, Stack
from pex.process.untrusted import LARGEST_TOTAL, figure, read_structure, stored_bytes, text

FILE_NAME = "calls"
_HEADER_SIZE = FIRST_CALL_SLOT * CALL_SLOT_SIZE
_LONGEST_TEXT = 16_384
_FRAME = struct.Struct("II")
"""A `call_frame`, which ctypes would take several times as long to read."""
_FUNCTION_KINDS = set(CodeKind) - {CodeKind.MAPPED_FILE}


class MappedFile(NamedTuple):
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


Code = MappedFile | Function


@dataclass
class Reading:
    calls: list[tuple[CallSlot, Stack]] = field(default_factory=list)
    counting: list[tuple[int, int]] = field(default_factory=list)
    """The jobs that count their own calls: each pid, and the tick at which it began to."""
    unattributed: dict[int, int] = field(default_factory=dict)
    """The calls for which there was no slot, by number."""
    is_damaged: bool = False


@dataclass
class Slots:
    """A slot's count is all that ever changes in it, so a later read decodes the stacks of new slots only."""

    codes: dict[Code, tuple[int, int, int]] = field(default_factory=dict)
    """The code on any stack: its id, and the pid and tick of the first call from it."""
    _stacks: dict[int, Stack] = field(default_factory=dict)
    """By slot."""
    _distinct: dict[Stack, Stack] = field(default_factory=dict)
    """Thousands of jobs may share one stack."""

    def read(self, descriptor: int) -> Reading:
        header = read_structure(CallsHeader, descriptor)
        size = min(stored_bytes(descriptor), _HEADER_SIZE + header.slots_used * CALL_SLOT_SIZE)
        data, named = os.pread(descriptor, size, 0), dict[int, Code]()
        found = Reading(unattributed={number: figure(n) for number, n in enumerate(header.unattributed) if n})
        index = FIRST_CALL_SLOT
        while (offset := index * CALL_SLOT_SIZE) + CALL_SLOT_SIZE <= len(data):
            slot = CallSlot.from_buffer_copy(data, offset)
            if slot.kind == SlotKind.SLOT_CALLS and slot.count:
                if index not in self._stacks:
                    self._stacks[index] = self._stack_of(slot, named)
                found.calls.append((slot, self._stacks[index]))
            elif slot.kind == SlotKind.SLOT_COUNTING:
                found.counting.append((slot.pid, slot.ticks))
            elif slot.kind in _DECODERS:
                code, end = _DECODERS[slot.kind](data, offset)
                named |= {index: code} if code else {}
                index = (end - 1) // CALL_SLOT_SIZE
            index += 1
        total = sum(figure(slot.count) for slot, _ in found.calls) + sum(found.unattributed.values())
        return found if total < LARGEST_TOTAL else Reading(is_damaged=True)

    def _stack_of(self, slot: CallSlot, named: dict[int, Code]) -> Stack:
        frames = []
        for at, position in _FRAME.iter_unpack(bytes(slot.frames)[: slot.depth * _FRAME.size]):
            if (code := named.get(at)) is None:
                break
            code_id = self.codes.setdefault(code, (FIRST_CODE + len(self.codes), slot.pid, slot.ticks))[0]
            frames.append((code_id, code.line_at(position) if isinstance(code, Function) else position))
        is_whole = slot.is_whole and len(frames) == slot.depth
        stack = (*(() if is_whole else CUT), *reversed(frames)) if frames else NO_STACK
        return self._distinct.setdefault(stack, stack)


def create(path: Path, size: int) -> None:
    path.touch(0o600)
    path.write_bytes(bytes(_HEADER_SIZE))
    allowed = resource.getrlimit(resource.RLIMIT_FSIZE)[0] % 2**64
    os.truncate(path, max(min(size, allowed), 2 * _HEADER_SIZE))


def _mapped_file(data: bytes, offset: int) -> tuple[Code | None, int]:
    slot, start = MappingSlot.from_buffer_copy(data, offset), offset + ctypes.sizeof(MappingSlot)
    end = start + min(slot.text_size, _LONGEST_TEXT)
    return MappedFile(text(data[start:end]).partition("\0")[0], slot.inode), end


def _function(data: bytes, offset: int) -> tuple[Code | None, int]:
    slot, start = FunctionSlot.from_buffer_copy(data, offset), offset + ctypes.sizeof(FunctionSlot)
    middle = start + min(slot.run_count, MOST_LINE_RUNS) * ctypes.sizeof(LineRun)
    end = middle + min(slot.text_size, _LONGEST_TEXT)
    names = tuple(text(data[middle:end]).split("\0")[:3])
    is_sound = slot.code_kind in _FUNCTION_KINDS and len(names) == 3
    return Function(slot.code_kind, names, max(slot.first_line, 0), data[start:middle]) if is_sound else None, end


_DECODERS = {SlotKind.SLOT_OBJECT: _mapped_file, SlotKind.SLOT_FUNCTION: _function}
"""Each gives the code that a slot names, if it is sound, and where its text ends."""
