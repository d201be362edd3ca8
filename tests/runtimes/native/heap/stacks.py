"""A collection's heap, by the procedures and the statements on its stacks."""

import re
from collections import Counter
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

    def _by_unfreed_bytes(self, describe):
        totals = Counter()
        for row in self._rows:
            totals[describe(self._path(row))] += int(self._heap.stacks["unfreed_bytes"][row])
        return {size: path for path, size in totals.items() if size}

    def leaks(self):
        """By unfreed bytes: the procedures of each stack, whatever its thread."""
        found = self._by_unfreed_bytes(tuple)
        return {size: list(map(self._name, path)) for size, path in found.items()}

    def marked_leaks(self, source):
        """By unfreed bytes: the comments on a stack's lines in this source file, if it has any."""
        lines = enumerate(source.read_text().splitlines(), 1)
        marks = {number: found[1] for number, text in lines if (found := re.search(r"; +/\* (\w+)", text))}

        def marked(path):
            own = [at for at in path if at.line and self._heap.sources[at.source].path == str(source)]
            return " ".join(marks.get(at.line, "?") for at in own).lstrip("? ")

        return {size: path for size, path in self._by_unfreed_bytes(marked).items() if path}
