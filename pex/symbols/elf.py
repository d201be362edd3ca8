"""An x86-64 ELF file: its code, symbols and imports."""

import mmap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from elftools.elf.elffile import ELFFile

_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_RELOCATION = np.dtype([("offset", "<u8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_NO_TYPE, _FUNCTION, _FILE = 0, 2, 4
_GLOBAL_DATA, _JUMP_SLOT = 6, 7
_EXECUTABLE = 4


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    data: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)

    def text_at(self, address: int) -> str:
        """The C string there. Empty if that is outside the section."""
        start = address - self.address
        return self.data[start : self.data.find(b"\0", start)].decode("utf-8", "surrogateescape") if start >= 0 else ""


@dataclass(frozen=True)
class FunctionSymbol:
    name: str
    address: int
    size: int
    is_local: bool
    source: str
    """The file that the symbol table names for a local symbol, or empty."""


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._file: Any = ELFFile(self._bytes)  # type: ignore[arg-type]
        self._sections = {section.name: section for section in self._file.iter_sections()}

    def has_section(self, name: str) -> bool:
        return name in self._sections and self._sections[name]["sh_type"] != "SHT_NOBITS"

    def section(self, name: str) -> Section:
        """An empty one if there is none."""
        if not self.has_section(name):
            return Section(name, 0, b"")
        header = self._sections[name]
        return Section(
            name, header["sh_addr"], self._bytes[header["sh_offset"] : header["sh_offset"] + header["sh_size"]]
        )

    @cached_property
    def code(self) -> list[Section]:
        names = [name for name, header in self._sections.items() if header["sh_flags"] & _EXECUTABLE]
        return sorted((self.section(name) for name in names if self.has_section(name)), key=lambda code: code.address)

    @property
    def entry(self) -> int:
        return int(self._file["e_entry"])

    @property
    def first_address(self) -> int:
        return min((int(segment["p_vaddr"]) for segment in self._file.iter_segments("PT_LOAD")), default=0)

    @cached_property
    def build_id(self) -> str:
        note_header = 16
        return self.section(".note.gnu.build-id").data[note_header:].hex()

    @property
    def has_text_relocations(self) -> bool:
        text_relocations, flags, flag = 22, 30, 4
        tags = dict(np.frombuffer(self.section(".dynamic").data, "<u8").reshape(-1, 2).tolist())
        return text_relocations in tags or bool(tags.get(flags, 0) & flag)

    def _symbols(self, table: str, strings: str) -> list[tuple[str, int, int, int, int]]:
        """Name, info, section, value and size."""
        names = self.section(strings).data
        rows = np.frombuffer(self.section(table).data, _SYMBOL).tolist()
        return [
            (names[at : names.find(b"\0", at)].decode("utf-8", "surrogateescape"), info, section, value, size)
            for at, info, _, section, value, size in rows
        ]

    @cached_property
    def _dynamic_symbols(self) -> list[tuple[str, int, int, int, int]]:
        return self._symbols(".dynsym", ".dynstr")

    @cached_property
    def functions(self) -> list[FunctionSymbol]:
        found, source = [], ""
        for name, info, section, value, size in [*self._symbols(".symtab", ".strtab"), *self._dynamic_symbols]:
            is_local = info >> 4 == 0
            if info & 15 == _FILE:
                source = name
            elif info & 15 == _FUNCTION and section and value:
                found.append(FunctionSymbol(name.partition("@")[0], value, size, is_local, source if is_local else ""))
        return found

    @cached_property
    def imports(self) -> dict[int, str]:
        """The functions that it takes from other objects, by the address of their slot in the global offset table."""
        imports = {}
        for table in (".rela.dyn", ".rela.plt"):
            relocations = np.frombuffer(self.section(table).data, _RELOCATION)
            for slot, _, index, _ in relocations[np.isin(relocations["type"], (_GLOBAL_DATA, _JUMP_SLOT))].tolist():
                name, info, section, _, _ = self._dynamic_symbols[index]
                if not section and info & 15 in (_NO_TYPE, _FUNCTION):
                    imports[slot] = name
        return imports
