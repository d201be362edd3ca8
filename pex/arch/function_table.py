"""All the functions of an object as columns. A large library has too many to make an object of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pex.abi.instructions import PlainPrologue
from pex.arch.machine_code import Function, Section

Addresses = NDArray[np.uint64]
Rows = NDArray[np.intp]

FUNCTION = np.dtype(
    [
        ("address", np.uint64),
        ("size", np.uint64),
        ("section", np.intp),
        ("is_entry", bool),
        ("is_local", bool),
        ("room", np.uint64),
        ("traits", np.uint16),
        ("prologue", np.dtype(PlainPrologue)),
    ],
    align=True,
)
"""The numbers of a `Function`, and its plain prologue. The section is an index in `FunctionTable.sections`."""


def texts(strings: Sequence[str]) -> NDArray[Any]:
    return np.fromiter(strings, object, len(strings))


@dataclass(eq=False)
class FunctionTable:
    """The rows are in order of address. A row always gives the same `Function`, which is made when first asked for."""

    sections: list[Section]
    columns: NDArray[np.void]
    symbols: NDArray[Any]
    sources: NDArray[Any]
    _made: dict[int, Function] = field(default_factory=dict)

    @classmethod
    def of(cls, functions: Sequence[Function]) -> Self:
        sections = list({function.section.address: function.section for function in functions}.values())
        numbers = {section.address: number for number, section in enumerate(sections)}
        rows = [
            (f.address, f.size, numbers[f.section.address], f.is_entry, f.is_local, f.room, f.traits, (0, 0))
            for f in functions
        ]
        symbols, sources = texts([f.symbol for f in functions]), texts([f.source for f in functions])
        return cls(sections, np.array(rows, FUNCTION), symbols, sources, dict(enumerate(functions)))

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Function]:
        return iter(self.at(np.arange(len(self))))

    def at(self, rows: Rows) -> list[Function]:
        wanted = rows.tolist()
        new = [row for row in dict.fromkeys(wanted) if row not in self._made]
        values = {name: self.columns[name][new].tolist() for name in FUNCTION.names or () if name != "prologue"}
        values["section"] = [self.sections[number] for number in values["section"]]
        values |= {"symbol": self.symbols[new].tolist(), "source": self.sources[new].tolist()}
        self._made.update(zip(new, map(Function, *(values[each.name] for each in fields(Function))), strict=True))
        return [self._made[row] for row in wanted]

    def rows_of(self, functions: Sequence[Function]) -> Rows:
        return np.searchsorted(self.columns["address"], np.array([each.address for each in functions], np.uint64))

    def has(self, traits: int) -> NDArray[np.bool_]:
        """Whether each function has any of these traits."""
        return np.asarray(self.columns["traits"] & traits != 0)

    def set_traits(self, traits: NDArray[np.uint16], prologues: NDArray[np.void]) -> None:
        self.columns["traits"], self.columns["prologue"] = traits, prologues
        for row, function in self._made.items():
            function.traits = int(traits[row])


def code_at(sections: list[Section], addresses: Addresses, size: int) -> NDArray[np.uint8]:
    """A row with the `size` bytes at each address. Past the end of a section, its last byte is repeated."""
    found = np.zeros((len(addresses), size), np.uint8)
    for section in sections:
        offsets = addresses - np.uint64(section.address)
        if len(rows := np.flatnonzero(offsets < len(section.data))):
            cells = offsets[rows, None].astype(np.intp) + np.arange(size)
            found[rows] = np.frombuffer(section.data, np.uint8).take(cells, mode="clip")
    return found
