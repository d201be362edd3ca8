"""A collection's heap, by paths of procedures and lines."""

from collections import Counter, defaultdict
from pathlib import Path

from pex.records.reader import read_collection

PROGRAMS = Path(__file__).with_name("programs")


def heap_paths(path):
    """The figures of each path, which is a tuple of (procedure, line), outermost first. Threads are added up."""
    collection = read_collection(path)
    heap, paths = collection.heap, defaultdict(Counter)
    frames = [(collection.symbols[location.symbol].procedure, location.line) for location in heap.locations]
    whole = []
    for row, (parent, location) in enumerate(zip(heap.stacks.parent, heap.stacks.location, strict=True)):
        whole.append((*(whole[parent] if parent >= 0 else ()), frames[location]))
        paths[whole[row]].update({name: int(column[row]) for name, column in heap.stacks.metrics.items()})
    return paths


def below(paths, procedure):
    """The figures of the paths that lead through a procedure."""
    return sum((figures for path, figures in paths.items() if procedure in dict(path)), Counter())
