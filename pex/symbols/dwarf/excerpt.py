"""An ELF file in memory with some of another's compilation units.

`symbolic` decodes every unit that it is given, which takes a second for the C library. A profile needs only a few.
"""

import struct

from pex.arch.current import machine
from pex.symbols.dwarf.outline import CompilationUnit, Dwarf
from pex.symbols.elf.file import FILE_HEADER, MAGIC, SECTION_HEADER

_SHARED = (".debug_line", ".debug_line_str", ".debug_str", ".debug_str_offsets", ".debug_addr")
_RANGES = (".debug_ranges", ".debug_rnglists")
_EMPTY_UNIT_ABBREVIATION = b"\x01\x11\0\0\0\0"
_FILLER = struct.Struct("<IHIBB")
_SHARED_OBJECT, _PROGRAM_BITS, _STRING_TABLE = 3, 1, 3


def excerpt(dwarf: Dwarf, units: list[CompilationUnit]) -> bytes:
    """Units refer to one another by offset, so each stays where it was, and an empty unit fills each gap."""
    whole, abbreviations = dwarf.section(".debug_info"), dwarf.section(".debug_abbrev")
    info, end = bytearray(units[-1].end), 0
    for unit in units:
        if unit.offset > end:
            _FILLER.pack_into(info, end, unit.offset - end - 4, 4, len(abbreviations), 8, 1)
        info[unit.offset : unit.end], end = whole[unit.offset : unit.end], unit.end
    shared = {name: data for name in (*_SHARED, *_RANGES) if (data := dwarf.section(name))}
    return _elf({".debug_info": info, ".debug_abbrev": abbreviations + _EMPTY_UNIT_ABBREVIATION, **shared})


def _elf(sections: dict[str, bytes | bytearray]) -> bytes:
    names = "\0".join(["", *sections, ".shstrtab", ""]).encode()
    sections = {**sections, ".shstrtab": names}
    headers, name_at = [bytes(SECTION_HEADER.size)], 1
    at = FILE_HEADER.size + (len(sections) + 1) * SECTION_HEADER.size
    for name, data in sections.items():
        kind = _STRING_TABLE if data is names else _PROGRAM_BITS
        headers.append(SECTION_HEADER.pack(name_at, kind, 0, 0, at, len(data), 0, 0, 1, 0))
        name_at, at = name_at + len(name) + 1, at + len(data)
    sizes = FILE_HEADER.size, 0, 0, SECTION_HEADER.size, len(headers), len(headers) - 1
    start = FILE_HEADER.pack(MAGIC + b"\x01", _SHARED_OBJECT, machine.ELF_MACHINE, 1, 0, 0, FILE_HEADER.size, 0, *sizes)
    return b"".join([start, *headers, *sections.values()])
