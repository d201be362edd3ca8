"""A section's layout: the one declaration from which its entries are written, read and documented."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from pex.records.errors import Invalid
from pex.records.schema.kinds import Array, Kind, Values
from pex.records.texts import TextReader, TextWriter


@dataclass(frozen=True)
class Field:
    name: str
    """The model's attribute."""
    kind: Kind
    meaning: str
    copy_of: str | None = None
    """Set if it only repeats another attribute for mainframe tools. It is then written but not read."""
    optional: bool = False
    """Whether an entry may end before it. Every field appended after a layout's first release is optional."""
    offset: int | None = None
    """For a section that others write, of which only some fields are read: where in the entry it lies."""


class Layout:
    """The fields lie one after another, with no padding, unless they have offsets."""

    def __init__(self, name: str, *fields: Field) -> None:
        self.name = name
        self.fields = fields
        offsets, self._ends = [], [0]
        for field in fields:
            offsets.append(self._ends[-1] if field.offset is None else field.offset)
            self._ends.append(offsets[-1] + field.kind.dtype.itemsize)
        del self._ends[0]
        self._names = [field.name for field in fields]
        self.dtype = np.dtype({"names": self._names, "formats": [f.kind.dtype for f in fields], "offsets": offsets})
        self.size: int = self.dtype.itemsize
        self._shortest = max(end for field, end in zip(fields, self._ends, strict=True) if not field.optional)

    def entries(self, record: bytes, offset: int, length: int, count: int) -> Array:
        """The entries that a triplet locates. Bytes beyond the last field are skipped, and missing fields are zeros."""
        if count == 0:
            return np.zeros(0, self.dtype)
        if offset + length * count > len(record):
            raise Invalid(f"a {self.name} section runs past the end of its record")
        if length >= self.size:
            return np.ndarray(count, self.dtype, record, offset, (length,))
        if length < self._shortest:
            raise Invalid(f"a {self.name} section has entries of {length} bytes, and needs {self._shortest}")
        whole = max(end for end in self._ends if end <= length)
        padded = np.zeros((count, self.size), np.uint8)
        padded[:, :whole] = np.ndarray((count, whole), np.uint8, record, offset, (length, 1))
        return padded.view(self.dtype)[:, 0]

    def stored(self, record: bytes, offset: int, length: int, count: int) -> list[dict[str, Any]]:
        """Like `entries`, as stored values by name. A field that the entries are too short for is absent."""
        names = self._names[: bisect_right(self._ends, length)]
        return [dict(zip(names, row, strict=False)) for row in self.entries(record, offset, length, count).tolist()]

    def pack(self, columns: Mapping[str, Values], texts: TextWriter) -> Array:
        """Entries from the model's columns, which are all of one length."""
        first = self.fields[0]
        entries = np.empty(len(columns[first.copy_of or first.name]), self.dtype)
        for field in self.fields:
            with self._blaming(field):
                entries[field.name] = field.kind.pack(columns[field.copy_of or field.name], texts)
        return entries

    def unpack(self, entries: Array, texts: TextReader) -> dict[str, Values]:
        columns = {}
        for field in self.fields:
            if not field.copy_of:
                with self._blaming(field):
                    columns[field.name] = field.kind.unpack(entries[field.name], texts)
        return columns

    def pack_objects(self, objects: Sequence[object], texts: TextWriter) -> Array:
        """One entry for each object, from its attributes."""
        names = [field.name for field in self.fields if not field.copy_of]
        return self.pack({name: [getattr(item, name) for item in objects] for name in names}, texts)

    def unpack_objects(self, entries: Array, texts: TextReader) -> list[dict[str, object]]:
        """For each entry, the arguments that make its object."""
        columns = self.unpack(entries, texts)
        lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

    @contextmanager
    def _blaming(self, field: Field) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            raise Invalid(f"in the {self.name} field `{field.name}`, {error}") from None
