"""A 64-bit ELF file: its code, symbols and imports."""

import hashlib
import mmap
import os
import struct
import zlib
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pex.arch.current import elf_abi
from pex.arch.machine_code import Section
from pex.symbols.elf.symbol_table import FunctionSymbols, SymbolTable, is_among

MALFORMED = (ValueError, LookupError, OverflowError, struct.error, zlib.error)
"""What reading a damaged file may raise."""

MAGIC = b"\x7fELF\x02\x01"
FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_COMPRESSION = struct.Struct("<IIQQ")
_RELOCATION = np.dtype([("slot", "<u8"), ("kind", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_EXECUTABLE, _COMPRESSED = 4, 0x800
_NO_BITS, _LOAD, _ZLIB = 8, 1, 1
_MANY_SECTIONS = 0xFFFF


class _Header(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            facts = os.fstat(file.fileno())
        self.identity = facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
        if self._bytes[: len(MAGIC)] != MAGIC:
            raise ValueError("it does not begin as a 64-bit one does")
        fields = FILE_HEADER.unpack_from(self._bytes)
        self._kind: int = fields[1]
        self._entry: int = fields[4]
        self._segments = range(fields[5], fields[5] + fields[10] * _SEGMENT.size, _SEGMENT.size)
        self._sections = self._read_headers(fields[6], fields[12], fields[13]) if fields[6] else {}

    def _read_headers(self, start: int, count: int, names_index: int) -> dict[str, _Header]:
        def header(index: int) -> _Header:
            return _Header(*SECTION_HEADER.unpack_from(self._bytes, start + index * SECTION_HEADER.size)[:7])

        headers = [header(index) for index in range(count or header(0).size)]
        table = headers[headers[0].link if names_index == _MANY_SECTIONS else names_index]
        names = Section("", 0, self._bytes[table.offset : table.offset + table.size])
        return {names.text_at(header.name): header for header in headers}

    def has_section(self, name: str) -> bool:
        return name in self._sections and self._sections[name].type != _NO_BITS

    def section(self, name: str) -> Section:
        """Gives an empty section if the file has none of that name."""
        if not self.has_section(name):
            return Section(name, 0, b"")
        header = self._sections[name]
        data = self._bytes[header.offset : header.offset + header.size]
        if header.flags & _COMPRESSED:
            method, _, size, _ = _COMPRESSION.unpack_from(data)
            if method != _ZLIB:
                raise ValueError(f"{name} is not compressed with zlib")
            data = zlib.decompressobj().decompress(data[_COMPRESSION.size :], size or 1)
        return Section(name, header.address, data)

    def bytes_at(self, address: int, size: int) -> bytes:
        """The bytes that are loaded at an address, or fewer where the segment ends."""
        for offset, start, length in self._loads:
            if start <= address < start + length:
                return self._bytes[offset + address - start : offset + min(address - start + size, length)]
        return b""

    @cached_property
    def _loads(self) -> list[tuple[int, int, int]]:
        """Each loaded segment's offset, address and size in the file."""
        segments = (_SEGMENT.unpack_from(self._bytes, at) for at in self._segments)
        return [(offset, address, size) for kind, _, offset, address, _, size, _, _ in segments if kind == _LOAD]

    @cached_property
    def code(self) -> list[Section]:
        names = [name for name, header in self._sections.items() if header.flags & _EXECUTABLE]
        return sorted((self.section(name) for name in names if self.has_section(name)), key=lambda code: code.address)

    @cached_property
    def code_hash(self) -> str:
        """Empty if the file has no code."""
        digest = hashlib.sha256()
        for section in self.code:
            digest.update(section.data)
        return digest.hexdigest() if self.code else ""

    @property
    def first_address(self) -> int:
        return min((address for _, address, _ in self._loads), default=0)

    @cached_property
    def build_id(self) -> str:
        note_header = 16
        return self.section(".note.gnu.build-id").data[note_header:].hex()

    @property
    def _dynamic_tags(self) -> dict[int, int]:
        return dict(struct.iter_unpack("<QQ", self.section(".dynamic").data))

    @property
    def has_text_relocations(self) -> bool:
        text_relocations, flags, flag = 22, 30, 4
        tags = self._dynamic_tags
        return text_relocations in tags or bool(tags.get(flags, 0) & flag)

    @cached_property
    def entry(self) -> int:
        """Where a program starts. 0 for a library, though older linkers put the start of its code there."""
        fixed_program, interpreter, more_flags, movable_program = 2, 3, 0x6FFFFFFB, 0x08000000
        is_program = (
            self._kind == fixed_program
            or any(_SEGMENT.unpack_from(self._bytes, at)[0] == interpreter for at in self._segments)
            or self._dynamic_tags.get(more_flags, 0) & movable_program
        )
        return self._entry if is_program else 0

    @cached_property
    def is_static(self) -> bool:
        """Whether the file is an executable that needs no library."""
        needed = 1
        return bool(self.entry) and needed not in self._dynamic_tags

    @cached_property
    def symbol_tables(self) -> tuple[SymbolTable, SymbolTable]:
        """The full symbol table and the dynamic one."""
        return (
            SymbolTable(self.section(".symtab").data, self.section(".strtab").data),
            SymbolTable(self.section(".dynsym").data, self.section(".dynstr").data),
        )

    @cached_property
    def functions(self) -> FunctionSymbols:
        return FunctionSymbols.joined([table.functions() for table in self.symbol_tables])

    def _relocations(self, kinds: Collection[int]) -> NDArray[np.void]:
        tables = (np.frombuffer(self.section(name).data, _RELOCATION) for name in (".rela.dyn", ".rela.plt"))
        return np.concatenate([table[is_among(table["kind"], kinds)] for table in tables])

    @cached_property
    def imports(self) -> dict[int, str]:
        """The functions that come from other objects, by the address of their slot in the global offset table (GOT)."""
        symbols, slots = self.symbol_tables[1], self._relocations((elf_abi.GLOB_DAT, elf_abi.JUMP_SLOT))
        slots = slots[symbols.are_imports(slots["symbol"])]
        return dict(zip(slots["slot"].tolist(), symbols.names(slots["symbol"]), strict=True))

    @cached_property
    def _slots(self) -> dict[int, tuple[int, int]]:
        slots = self._relocations((elf_abi.GLOB_DAT, elf_abi.JUMP_SLOT, elf_abi.IRELATIVE))
        return {slot: (index, addend) for slot, _, index, addend in slots.tolist()}

    def slot_symbol(self, slot: int) -> str:
        """The symbol that the loader puts in a GOT slot, even one of this object's own. Empty if there is none."""
        index, resolver = self._slots.get(slot, (0, 0)) if slot else (0, 0)
        if index:
            return self.symbol_tables[1].names([index])[0]
        names = (name for table in self.symbol_tables for name in table.resolved_by(resolver)) if resolver else ()
        return min(names, key=lambda name: (name.startswith("_"), name), default="")
