"""The outline of DWARF data: its compilation units, their addresses and their source files. No unit's body is read."""

import os.path
import struct
from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from pex.symbols.elf.file import Elf

_NAME, _LINE_PROGRAM, _DIRECTORY, _STRING_OFFSETS = 0x03, 0x10, 0x1B, 0x72
_PATH, _DIRECTORY_INDEX, _MD5 = 1, 2, 5
_STRING, _IMPLICIT, _DATA_16 = 0x08, 0x21, 0x1E
_STRINGS_IN = {0x0E: ".debug_str", 0x1F: ".debug_line_str"}
_INDEXED_STRINGS = (0x1A, 0x25, 0x26, 0x27, 0x28)
_FORMS_BY_SIZE = {
    0: (0x19, _IMPLICIT),
    1: (0x0B, 0x0C, 0x25, 0x29),
    2: (0x05, 0x26, 0x2A),
    3: (0x27, 0x2B),
    4: (0x06, 0x0E, 0x17, 0x1D, 0x1F, 0x28, 0x2C, 0x1F21),
    8: (0x01, 0x07),
    16: (_DATA_16,),
}
_SIZES = {form: size for size, forms in _FORMS_BY_SIZE.items() for form in forms}
_LEB128_FORMS = (0x0D, 0x0F, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02)
_COMPILATION_UNIT = b"\x11"
_IS_64_BIT = 0xFFFFFFFF


class CompilationUnit(NamedTuple):
    offset: int
    end: int
    ranges: list[tuple[int, int]]
    """The address and size of each piece of its code. Empty if it has none, or the compiler did not list them."""


class Cursor:
    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def number(self, size: int) -> int:
        self.at += size
        return int.from_bytes(self.data[self.at - size : self.at], "little")

    def uleb128(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    def text(self) -> str:
        start, self.at = self.at, self.data.index(b"\0", self.at) + 1
        return self.data[start : self.at - 1].decode("utf-8", "surrogateescape")

    def value(self, form: int) -> int:
        """Reads a value of this form. For an inline string, gives its position."""
        if form == _STRING:
            start = self.at
            self.text()
            return start
        return self.uleb128() if form in _LEB128_FORMS else self.number(_SIZES[form])


class Dwarf:
    def __init__(self, elf: Elf) -> None:
        self.section = cache(lambda name: elf.section(name).data)

    @cached_property
    def units(self) -> list[CompilationUnit]:
        table, ranges, at = self.section(".debug_aranges"), defaultdict[int, list[tuple[int, int]]](list), 0
        while at < len(table):
            length, _, offset = struct.unpack_from("<IHI", table, at)
            ranges[offset] += [
                pair for pair in struct.iter_unpack("<QQ", table[at + 16 : at + 4 + length]) if all(pair)
            ]
            at += 4 + length
        info, units, at = self.section(".debug_info"), [], 0
        while at < len(info):
            [length] = struct.unpack_from("<I", info, at)
            if length == _IS_64_BIT or length < 7:
                raise ValueError("a unit is not in 32-bit DWARF")
            units.append(CompilationUnit(at, at + 4 + length, ranges[at]))
            at += 4 + length
        return units

    @cached_property
    def named_units(self) -> list[tuple[CompilationUnit, str]]:
        """The units with known addresses, and their main source files."""
        return [(unit, self.name(unit)) for unit in self.units if unit.ranges]

    def name(self, unit: CompilationUnit) -> str:
        """A unit's main source file, as the compiler was given it. Rust appends the name of a part of the crate."""
        return self._attribute_text(self._root(unit), _NAME).partition("/@/")[0]

    def files(self, unit: CompilationUnit) -> dict[str, str]:
        """The path of each source file, with its MD5 or nothing."""
        root = self._root(unit)
        if _LINE_PROGRAM not in root:
            return {}
        cursor = Cursor(self.section(".debug_line"), root[_LINE_PROGRAM][1] + 4)
        version = cursor.number(2)
        cursor.at += 8 + (version >= 4) + 2 * (version >= 5)  # To the number of opcodes,
        cursor.at += cursor.data[cursor.at]  # and past their lengths.
        if version >= 5:
            folders = [path for path, _, _ in self._entries(cursor)]
            files = self._entries(cursor)
        else:
            folders, files = ["", *iter(cursor.text, "")], []
            for path in iter(cursor.text, ""):
                files.append((path, cursor.uleb128(), ""))
                cursor.uleb128(), cursor.uleb128()  # Its time and size.
        base = self._attribute_text(root, _DIRECTORY)
        return {os.path.normpath(os.path.join(base, folders[folder], path)): md5 for path, folder, md5 in files}

    def _entries(self, cursor: Cursor) -> list[tuple[str, int, str]]:
        """The path, directory and MD5 of each entry in a DWARF 5 table of files or directories."""
        formats = [(cursor.uleb128(), cursor.uleb128()) for _ in range(cursor.number(1))]
        entries = []
        for _ in range(min(cursor.uleb128(), len(cursor.data) - cursor.at)):
            fields = {content: (form, cursor.value(form)) for content, form in formats}
            md5 = fields[_MD5][1].to_bytes(16, "little").hex() if _MD5 in fields else ""
            entries.append((self._text(*fields[_PATH], ".debug_line"), fields.get(_DIRECTORY_INDEX, (0, 0))[1], md5))
        return entries

    def _root(self, unit: CompilationUnit) -> dict[int, tuple[int, int]]:
        """The form and value of each attribute of a unit's root DIE. Empty for a type unit or a partial one."""
        info, abbreviations = self.section(".debug_info"), self.section(".debug_abbrev")
        is_modern = info[unit.offset + 4] >= 5
        if is_modern and info[unit.offset + 6] != 1:
            return {}
        [table] = struct.unpack_from("<I", info, unit.offset + 6 + 2 * is_modern)
        start = unit.offset + 11 + is_modern
        entry = Cursor(info, start)
        entry.uleb128()
        heading = info[start : entry.at] + _COMPILATION_UNIT
        if not abbreviations.startswith(heading, table):
            heading = b"\0\0" + heading
            table = abbreviations.find(heading, table, table + 2**16)
        if table < 0:
            return {}
        abbreviation, root = Cursor(abbreviations, table + len(heading) + 1), {}
        while attribute := abbreviation.uleb128():
            form = abbreviation.uleb128()
            if form not in _SIZES and form not in _LEB128_FORMS and form != _STRING:
                break
            root[attribute] = form, abbreviation.uleb128() if form == _IMPLICIT else entry.value(form)
        return root

    def _attribute_text(self, root: dict[int, tuple[int, int]], attribute: int) -> str:
        form, value = root.get(attribute, (0, 0))
        if form in _INDEXED_STRINGS:
            offset = Cursor(self.section(".debug_str_offsets"), root[_STRING_OFFSETS][1] + 4 * value).number(4)
            return Cursor(self.section(".debug_str"), offset).text()
        return self._text(form, value, ".debug_info")

    def _text(self, form: int, position: int, section: str) -> str:
        """Empty if the string is in another file."""
        is_here = form == _STRING or form in _STRINGS_IN
        return Cursor(self.section(_STRINGS_IN.get(form, section)), position).text() if is_here else ""
