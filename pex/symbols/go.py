"""Go's own table of functions, lines and inlining, which its runtime needs, so that even a stripped program has it."""

import re
import struct
from bisect import bisect_right
from contextlib import suppress
from functools import cached_property

import numpy as np

from pex.arch.machine_code import Function, Section
from pex.symbols.dwarf.outline import Cursor
from pex.symbols.dwarf.scope import Scope
from pex.symbols.elf.file import MALFORMED, Elf

_SECTIONS = (".gopclntab", ".data.rel.ro.gopclntab")
_SINCE_1_18, _SINCE_1_20 = 0xFFFFFFF0, 0xFFFFFFF1
_HEADER = struct.Struct("<I4x8Q")
_FUNCTION = struct.Struct("<9I")
_MODULE_WORDS, _TEXT_WORD = 48, 22
_INLINE_INDEX, _INLINE_TREE = 2, 3
_ABSENT = 0xFFFFFFFF
_DEEPEST = 256


def go_table(elf: Elf) -> "GoTable | None":
    """None unless Go 1.18 or later built the file."""
    for name in filter(elf.has_section, _SECTIONS):
        with suppress(*MALFORMED):
            return GoTable(elf, elf.section(name))
    return None


class GoTable:
    def __init__(self, elf: Elf, table: Section) -> None:
        self._elf, self._table, self._data = elf, table, table.data
        magic, count, self._file_count, text, *offsets = _HEADER.unpack_from(table.data)
        if magic not in (_SINCE_1_18, _SINCE_1_20):
            raise ValueError("an unknown version")
        self._is_modern = magic == _SINCE_1_20
        self._names, self._units, self._files, self._values, self._functions = offsets
        module = self._module()
        text = module[_TEXT_WORD] if module else text or elf.section(".text").address
        # The address of the functions' further data follows that of the read-only data.
        constants = elf.section(".rodata").address
        self._extras = next((module[at + 1] for at in reversed(range(len(module) - 1)) if module[at] == constants), 0)
        rows = np.frombuffer(table.data, "<u4", 2 * count + 1, self._functions).tolist()
        self._starts: list[int] = [text + offset for offset in rows[::2]]
        if max(self._starts) >= 2**62:
            raise ValueError("its code lies beyond all addresses")
        self._records: list[int] = [self._functions + offset for offset in rows[1::2]]
        self._runs: dict[int, tuple[list[int], list[int], Cursor]] = {}

    def _module(self) -> tuple[int, ...]:
        """The runtime's description of the program, which begins with the addresses of the table and of its names."""
        start = struct.pack("<QQ", self._table.address, self._table.address + self._names)
        for name in (".go.module", ".noptrdata", ".data"):
            data = self._elf.section(name).data
            if (at := data.find(start)) >= 0:
                return struct.unpack_from(f"<{_MODULE_WORDS}Q", data, at)
        return ()

    def _text(self, offset: int) -> str:
        return self._table.text_at(self._table.address + offset)

    def _word(self, offset: int) -> int:
        return int.from_bytes(self._data[offset : offset + 4], "little")

    def holds(self, address: int) -> bool:
        return self._starts[0] <= address < self._starts[-1]

    def functions(self) -> list[Function]:
        text = self._elf.section(".text")
        return [
            Function(start, end - start, text, symbol=self._text(self._names + self._word(record + 4)))
            for start, end, record in zip(self._starts, self._starts[1:], self._records, strict=False)
        ]

    def files(self) -> list[str]:
        paths = self._data[self._files : self._values].split(b"\0")[: self._file_count]
        return [path.decode("utf-8", "surrogateescape") for path in paths]

    @cached_property
    def _root(self) -> str:
        """Where the standard library's sources were. Empty if the paths were trimmed."""
        return next(
            (path.removesuffix("runtime/proc.go") for path in self.files() if path.endswith("/runtime/proc.go")), ""
        )

    @cached_property
    def _own(self) -> tuple[str, ...]:
        """How the trimmed paths of the program's own files begin, and the names of its functions."""
        found = re.search(rb"\nmod\t([^\t\n]+)", self._elf.section(".go.buildinfo").data)
        module = found[1].decode("utf-8", "surrogateescape") if found else "main"
        return f"{module}/", f"{module}.", "./", "main."

    def is_system(self, symbol: str, file: str) -> bool:
        """Whether a function is in the standard library, or in a module that was downloaded."""
        if self._root and file.startswith("/"):
            return file.startswith(self._root) or "/pkg/mod/" in file
        return not (file.startswith(self._own) or symbol.startswith(self._own))

    def scopes(self, address: int) -> list[Scope]:
        if not self.holds(address):
            return []
        index = bisect_right(self._starts, address) - 1
        record, offset = self._records[index], address - self._starts[index]
        _, name, _, _, _, files, lines, table_count, unit = _FUNCTION.unpack_from(self._data, record)
        tables = record + _FUNCTION.size + (8 if self._is_modern else 4)
        has_tree = self._extras and table_count > _INLINE_INDEX and self._data[tables - 1] > _INLINE_TREE
        tree = self._word(tables + 4 * (table_count + _INLINE_TREE)) if has_tree else _ABSENT
        scopes = []
        for _ in range(_DEEPEST):
            number, line = self._value(files, offset), max(self._value(lines, offset), 0) % 2**31
            file = self._text(self._files + self._word(self._units + 4 * (unit + number))) if number >= 0 else ""
            inlined = -1 if tree == _ABSENT else self._value(self._word(tables + 4 * _INLINE_INDEX), offset)
            if inlined < 0:
                break
            form = "<4xII4x" if self._is_modern else "<12xII"
            size = struct.calcsize(form)
            callee, offset = struct.unpack(form, self._elf.bytes_at(self._extras + tree + inlined * size, size))
            scopes.append(Scope(self._text(self._names + callee), file, line))
        return [Scope(self._text(self._names + name), file, line), *reversed(scopes)]

    def _value(self, table: int, offset: int) -> int:
        """A table is pairs of numbers: a change of the value, and the bytes of code that it then holds for."""
        if table not in self._runs:
            self._runs[table] = [0], [-1], Cursor(self._data, self._values + table)
        ends, values, cursor = self._runs[table]
        while table and ends[-1] <= offset and (self._data[cursor.at] or len(ends) == 1):
            change = cursor.uleb128()
            values.append(values[-1] + (~(change >> 1) if change & 1 else change >> 1))
            ends.append(ends[-1] + cursor.uleb128())
        return values[bisect_right(ends, offset)] if offset < ends[-1] else -1
