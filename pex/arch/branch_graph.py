"""The direct branches of one object, and its uses of imports."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pex.abi.instructions import LINK_JUMP
from pex.arch.function_table import Addresses, FunctionTable, Rows
from pex.arch.machine_code import AddressSet, Function

IN_PLT = -1
IMPORT_USE = np.dtype([("address", np.uint64), ("slot", np.uint64), ("function", np.intp), ("size", np.intp)])
"""A call or jump through a GOT slot, or a load of the slot into a register that is then called. `function` is a row of
the function table, or IN_PLT."""


@dataclass
class BranchGraph:
    functions: FunctionTable
    targets: AddressSet
    """The target of every branch."""
    links: NDArray[np.void]
    """The jumps that leave a function, and the calls if they were asked for, as `Link` rows in order of target."""
    import_uses: NDArray[np.void]

    @cached_property
    def callers(self) -> dict[int, list[Function]]:
        """By target: the functions that call it, or jump to it from outside."""
        found = defaultdict(list)
        for target, function in zip(
            self.links["target"].tolist(), self.functions.at(self.links["function"]), strict=True
        ):
            found[target].append(function)
        return found

    @cached_property
    def use_addresses(self) -> set[int]:
        return set(self.import_uses["address"].tolist())

    @cached_property
    def _jumps(self) -> NDArray[np.void]:
        return self.links.compress(self.links["kind"] == LINK_JUMP)

    def jumpers(self, targets: Addresses) -> Rows:
        """The functions that jump to any of these addresses."""
        runs = [self._jumps["function"][first:last] for first, last in zip(*self._jumps_to(targets), strict=True)]
        return np.concatenate([np.zeros(0, np.intp), *runs])

    def first_jumpers(self, targets: Addresses) -> Rows:
        """For each address, the first function that jumps to it, or -1."""
        first, last = self._jumps_to(targets)
        return np.append(self._jumps["function"].astype(np.intp), -1)[np.where(first < last, first, -1)]

    def _jumps_to(self, targets: Addresses) -> tuple[Rows, Rows]:
        column = self._jumps["target"]
        return np.searchsorted(column, targets, "left"), np.searchsorted(column, targets, "right")
