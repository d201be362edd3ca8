"""The row model that feeds every format: named columns, turned into Python objects only as they are written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import NONE, Column, Mask
from pex.model.metrics import Unit
from pex.model.progress import tracked

Row = dict[str, Any]
"""Text, numbers, booleans and None, by column name. Times are in microseconds."""

_BATCH = 4096


@dataclass(frozen=True)
class Field:
    """One column of a report."""

    values: NDArray[Any]
    unit: Unit | None = None
    known: Mask | None = None
    """False where there is no value. None if every row has one."""
    lookup: Sequence[Any] | None = None
    """If there is a lookup, `values` are indexes into it."""
    total: int | None = None
    """The whole that a row's figure is a share of. Only a column that has one can rank rows."""
    is_address: bool = False
    is_descending: bool = False
    """Whether the largest value sorts first, though the column has no total."""
    chance: Column | None = None
    """For margins of error: the part of each that is due to chance, and so adds up as its square does."""

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Field":
        """A column of names or other plain values."""
        return cls(np.arange(len(values)), lookup=values)

    @classmethod
    def of_numbers(cls, numbers: Sequence[int | None], unit: Unit) -> "Field":
        known = np.array([number is not None for number in numbers], bool)
        return cls(np.array([number or 0 for number in numbers], np.int64), unit, known)

    @classmethod
    def absent(cls, length: int, unit: Unit) -> "Field":
        return cls(np.zeros(length, np.int64), unit, np.zeros(length, bool))

    @property
    def is_percentage(self) -> bool:
        return self.unit is None and self.values.dtype.kind == "f"

    def with_total(self, rows: int | None = None) -> "Field":
        """The column with the sum of its first `rows` rows, or of all, as its total. One with no figures gets none."""
        return replace(self, total=int(self.values[:rows].sum())) if np.any(self.known) else self

    def take(self, rows: Column) -> "Field":
        """The given rows. NONE gives a row with no value."""
        known = rows != NONE if self.known is None else (rows != NONE) & self.known[rows]
        chance = None if self.chance is None else self.chance[rows]
        return replace(self, values=self.values[rows], known=known, chance=chance)

    def sum(self) -> Any:
        """The figure of all the rows together."""
        cancelled = 0 if self.chance is None else self.chance.sum() - int(np.linalg.norm(self.chance))
        return self.values.sum() - cancelled

    def cells(self, rows: Column) -> list[Any]:
        if self.known is not None and not self.known[rows].any():
            return [None] * len(rows)
        values = self.values[rows]
        cells: list[Any] = (values / 1000 if self.unit is Unit.NANOSECONDS else values).tolist()
        if self.lookup is not None:
            cells = [self.lookup[index] for index in cells]
        if self.known is not None:
            for position in np.flatnonzero(~self.known[rows]).tolist():
                cells[position] = None
        return cells

    def sort_key(self) -> Column:
        """Ascending order of the result puts the largest figure, or the first name, on top, and absent values last."""
        if self.lookup is not None:
            distinct = sorted({value for value in self.lookup if value is not None}, key=_alphabetical)
            rank = {value: position for position, value in enumerate(distinct)}
            key = np.array([rank.get(value, len(rank)) for value in self.lookup], np.int64)[self.values]
        elif self.is_percentage:
            key = np.round(self.values * -1e4).astype(np.int64)
        else:
            key = self.values.astype(np.int64) * (1 if self.total is None and not self.is_descending else -1)
        return key if self.known is None else np.where(self.known, key, np.iinfo(np.int64).max)


def _alphabetical(value: Any) -> Any:
    return (value.casefold(), value) if isinstance(value, str) else value


Fields = dict[str, Field]


@dataclass(frozen=True)
class Rows:
    fields: Fields
    order: Column
    """Which entries of the fields are rows, first to last."""

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[Row]:
        names = list(self.fields)
        return (dict(zip(names, row, strict=True)) for batch in self.columns() for row in zip(*batch, strict=True))

    def columns(self) -> Iterator[list[list[Any]]]:
        """Yields each field's cells, for some thousands of rows at a time."""
        for start in tracked(range(0, len(self), _BATCH), "Making rows"):
            yield [field.cells(self.order[start : start + _BATCH]) for field in self.fields.values()]

    def column(self, name: str) -> list[Any]:
        """All the cells of one column. Empty if there is no such column."""
        return self.fields[name].cells(self.order) if name in self.fields else []

    def only(self, names: Sequence[str]) -> "Rows":
        return Rows({name: self.fields[name] for name in names}, self.order)
