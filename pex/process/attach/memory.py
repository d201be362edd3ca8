"""Another process's memory: its mappings, and the symbols of the objects loaded in it.

Symbols are read from memory, not from files: an upgrade may have replaced a long-running job's libraries on disk.
"""

import os
import struct
from pathlib import Path
from typing import NamedTuple

from pex.process.untrusted import text

_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_STRTAB, _DT_SYMTAB, _DT_GNU_HASH = 5, 6, 0x6FFFFEF5
_LONGEST_CHAIN, _MOST_OBJECTS = 1000, 10_000
_BEYOND_MEMORY = 2**62
_AT_BASE, _AT_ENTRY, _AT_EXECFN = 7, 9, 31
_PATH_MAX = 4096


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str
    offset: int
    path: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path.removesuffix(" (deleted)"))


def read_mappings(pid: int) -> list[Mapping]:
    mappings = []
    for line in text(Path(f"/proc/{pid}/maps").read_bytes()).split("\n")[:-1]:
        span, permissions, offset, _, _, *path = line.split(maxsplit=5)
        start, end = span.split("-")
        mappings.append(Mapping(int(start, 16), int(end, 16), permissions, int(offset, 16), "".join(path)))
    return mappings


class Memory:
    """Opening a process's memory takes the same permission as ptrace. The file stays its own if the pid is reused."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.descriptor = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        self.mappings: list[Mapping] = []

    def __enter__(self) -> "Memory":
        self.refresh()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def refresh(self) -> None:
        self.mappings = read_mappings(self.pid)

    def read(self, address: int, size: int) -> bytes:
        """Raises OSError unless all of it is there."""
        data = os.pread(self.descriptor, size, address) if 0 <= address < _BEYOND_MEMORY else b""
        if len(data) != size:
            raise ProcessLookupError(f"cannot read the memory of process {self.pid}")
        return data

    def unpack(self, format: str, address: int) -> tuple[int, ...]:
        return struct.unpack("<" + format, self.read(address, struct.calcsize("<" + format)))

    def write(self, address: int, data: bytes) -> None:
        if not 0 <= address < _BEYOND_MEMORY or os.pwrite(self.descriptor, data, address) != len(data):
            raise ProcessLookupError(f"cannot write the memory of process {self.pid}")

    def mapping_at(self, address: int) -> Mapping | None:
        return next((mapping for mapping in self.mappings if mapping.start <= address < mapping.end), None)

    def objects_named(self, *prefixes: str) -> list["LoadedObject"]:
        paths = {each.path for each in self.mappings if each.name.startswith(prefixes) and "x" in each.permissions}
        objects = [LoadedObject(self, path) for path in sorted(paths)]
        for loaded in objects:
            # dlmopen loads a file again, and only the program's own copy of the C library can start a thread for us.
            starts = {mapping.start for mapping in loaded.mappings if mapping.offset == 0}
            if len(starts) > 1:
                loaded.start = min(starts & self.main_namespace(), default=loaded.start)
        return objects

    def main_namespace(self) -> set[int]:
        """The load bias of each object that dlmopen did not bring, by the list that the loader keeps for debuggers."""
        loader = self.loader()
        debug = loader.symbol("_r_debug") if loader else None
        biases: set[int] = set()
        (link,) = self.unpack("8xQ", debug) if debug else (0,)
        for _ in range(_MOST_OBJECTS):
            if not link:
                break
            bias, link = self.unpack("Q16xQ", link)
            biases.add(bias)
        return biases

    def executable(self) -> "LoadedObject | None":
        return self._object_by_auxiliary_vector(_AT_ENTRY)

    def loader(self) -> "LoadedObject | None":
        """None in a static program."""
        return self._object_by_auxiliary_vector(_AT_BASE)

    def program_names(self) -> list[str]:
        """The executable's name now, and the name that it was run by. A link or an upgrade makes them differ."""
        paths = [each.path for each in [self.mapping_at(self._auxiliary_value(_AT_ENTRY))] if each]
        if stack := self.mapping_at(address := self._auxiliary_value(_AT_EXECFN)):
            paths.append(os.fsdecode(self.read(address, min(stack.end - address, _PATH_MAX)).partition(b"\0")[0]))
        return [os.path.basename(path.removesuffix(" (deleted)")) for path in paths]

    def _auxiliary_value(self, key: int) -> int:
        vector = Path(f"/proc/{self.pid}/auxv").read_bytes()
        values: dict[int, int] = dict(struct.iter_unpack("<QQ", vector[: len(vector) // 16 * 16]))
        return values.get(key, 0)

    def _object_by_auxiliary_vector(self, key: int) -> "LoadedObject | None":
        mapping = self.mapping_at(self._auxiliary_value(key))
        return LoadedObject(self, mapping.path) if mapping else None


class LoadedObject:
    def __init__(self, memory: Memory, path: str) -> None:
        self._memory = memory
        self.mappings = [mapping for mapping in memory.mappings if mapping.path == path]
        code = next((mapping for mapping in self.mappings if "x" in mapping.permissions), self.mappings[0])
        # The program may have mapped the file a second time, as data.
        starts = [mapping.start for mapping in self.mappings if mapping.offset == 0 and mapping.start <= code.start]
        self.start = max(starts, default=code.start)
        self.name = code.name

    def _tables(self) -> tuple[int, dict[int, int]]:
        """The object's load bias, and the addresses in its dynamic section by tag."""
        headers_at, count = self._memory.unpack("32xQ16xH", self.start)
        segments = [
            self._memory.unpack("I12xQ16xQ", self.start + headers_at + 56 * index) for index in range(min(count, 64))
        ]
        lowest = min((address for kind, address, _ in segments if kind == _PT_LOAD), default=0)
        bias = self.start - lowest // 4096 * 4096
        tables = {}
        for kind, address, size in segments:
            if kind == _PT_DYNAMIC:
                tables = dict(struct.iter_unpack("<QQ", self._memory.read(bias + address, min(size, 4096) // 16 * 16)))
        return bias, {tag: value if value >= bias else value + bias for tag, value in tables.items()}

    def symbol(self, name: str) -> int | None:
        """The address of something that the object exports."""
        extent = self.extent(name)
        return None if extent is None else extent.start

    def extent(self, name: str) -> range | None:
        """The addresses that something which the object exports takes up."""
        bias, tables = self._tables()
        if not {_DT_STRTAB, _DT_SYMTAB, _DT_GNU_HASH} <= tables.keys():
            return None
        wanted, digest = name.encode() + b"\0", 5381
        for byte in name.encode():
            digest = (digest * 33 + byte) % 2**32
        bucket_count, first_hashed, bloom_words, _ = self._memory.unpack("4I", tables[_DT_GNU_HASH])
        buckets = tables[_DT_GNU_HASH] + 16 + 8 * bloom_words
        (first,) = self._memory.unpack("I", buckets + 4 * (digest % max(bucket_count, 1)))
        for index in range(first, first + _LONGEST_CHAIN) if first else ():
            (link,) = self._memory.unpack("I", buckets + 4 * (bucket_count + index - first_hashed))
            name_at, section, value, size = self._memory.unpack("I2xHQQ", tables[_DT_SYMTAB] + 24 * index)
            may_match = link | 1 == digest | 1 and section
            if may_match and self._memory.read(tables[_DT_STRTAB] + name_at, len(wanted)) == wanted:
                return range(bias + value, bias + value + size)
            if link & 1:
                break
        return None

    def find_code(self, code: bytes) -> int | None:
        """The address of these bytes in the first 16 MB of its instructions."""
        for mapping in self.mappings:
            if "x" in mapping.permissions:
                offset = self._memory.read(mapping.start, min(mapping.end - mapping.start, 2**24)).find(code)
                if offset >= 0:
                    return mapping.start + offset
        return None
