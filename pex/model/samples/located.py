"""Stacks whose frames have lines and addresses, with their code. A profile and a heap are both made of these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from pex.model.columns import NONE, Column, Mask
from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.stacks import StackTable


@dataclass(kw_only=True)
class LocatedStacks(ABC):
    images: list[Image] = field(default_factory=list)
    sources: list[SourceFile] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)
    extents: list[Extent] = field(default_factory=list)
    stacks: StackTable = field(default_factory=StackTable)
    """Its locations are indexes in `locations`. An inlined function lies below the function that holds it."""

    @property
    @abstractmethod
    def rows_in_use(self) -> Column:
        """The rows that other tables refer to, which are needed even if they have no figures."""

    def rows_where(self, test: Callable[[Location], object]) -> Mask:
        """The rows of `stacks` whose location passes the test."""
        return np.array([test(location) for location in self.locations], bool)[self.stacks.location]

    def keep_symbols(self, kept: Iterable[int]) -> None:
        """Follows a change of `Collection.symbols` to these of its entries, which take in those of all locations."""
        number = {old: new for new, old in enumerate(kept)}
        self.locations = [replace(location, symbol=number[location.symbol]) for location in self.locations]
        self.extents = [
            extent if extent.symbol is None else replace(extent, symbol=number[extent.symbol])
            for extent in self.extents
            if extent.symbol is None or extent.symbol in number
        ]

    def replace_stacks(self, stacks: StackTable, new_row: Column) -> None:
        """`new_row` says where each old row's figures now are. What other tables have for a row at NONE is dropped."""
        self.stacks, merged_row = stacks.merged()
        self._follow_rows(np.append(merged_row, NONE)[new_row])

    @abstractmethod
    def _follow_rows(self, final: Column) -> None:
        """Makes the other tables refer to each old row's new one."""
