"""A collection's heap, by the procedures and the statements on its stacks."""

import re
from pathlib import Path

import numpy as np

from pex.records.reader import read_collection

PROGRAMS = Path(__file__).with_name("programs")
WITHOUT_HOOKS = {"type": "*PROFILE"}


class HeapStacks:
    def __init__(self, path):
        self.collection = read_collection(path)
        self._heap = heap = self.collection.heap
        self._rows = np.flatnonzero(heap.stacks["allocations"])

    def _path(self, row):
        return [self._heap.locations[number] for number in self._heap.stacks.location[self._heap.stacks.path(row)]]

    def _name(self, location):
        return self.collection.symbols[location.symbol].procedure

    def under(self, procedure):
        """The allocations, the bytes and the unfreed bytes of the stacks that have this procedure."""
        rows = [row for row in self._rows if procedure in map(self._name, self._path(row))]
        return tuple(int(self._heap.stacks[name][rows].sum()) for name in ("allocations", "bytes", "unfreed_bytes"))

    def leaks(self):
        """By unfreed bytes: the procedures of a stack that has a frame of the program's."""
        paths = {int(self._heap.stacks["unfreed_bytes"][row]): self._path(row) for row in self._rows}
        return {size: list(map(self._name, path)) for size, path in paths.items() if size}

    def marked_leaks(self, source):
        """By unfreed bytes: the comments on a stack's lines in this source file."""
        lines = source.read_text().splitlines()
        marks = {
            number: found[1] for number, text in enumerate(lines, 1) if (found := re.search(r"; +/\* (\w+)", text))
        }
        found = {}
        for row in self._rows:
            own = [at for at in self._path(row) if at.line and self._heap.sources[at.source].path == str(source)]
            found[int(self._heap.stacks["unfreed_bytes"][row])] = " ".join(marks.get(at.line, "?") for at in own)
        return {size: path for size, path in found.items() if size and path.strip("? ")}
