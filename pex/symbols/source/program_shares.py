"""Each program's share of the samples, which decides whether it is worth indexing."""

from collections import Counter

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import sum_by
from pex.model.forest import rows_by_depth
from pex.model.samples.located import LocatedStacks
from pex.model.stacks import StackTable

ProgramKey = int | str
"""The index of an image, or the name of a Python package or script."""


def too_small(program: str, min_cpu_percent: float) -> str:
    return (
        f"{program} has under {min_cpu_percent:g}% of the samples, so it was not indexed. "
        "Lower the minimum with pex report --min-cpu, or with mincpu in the definition."
    )


def programs_of_locations(collection: Collection, code: LocatedStacks) -> list[ProgramKey]:
    return [
        collection.symbols[location.symbol].program if location.image is None else location.image
        for location in code.locations
    ]


def programs_over(collection: Collection, code: LocatedStacks, min_cpu_percent: float) -> set[ProgramKey]:
    """An application goes by the samples that have it anywhere on the stack, with or without those of waiting threads.
    A system library goes by the processor's time in its own code. The heap's programs have no share to reach."""
    programs, stacks = programs_of_locations(collection, code), code.stacks
    if code is collection.heap:
        return set(programs)
    applications = {
        program
        for program, location in zip(programs, code.locations, strict=True)
        if not (location.is_system if location.image is None else code.images[location.image].is_system)
    }
    inside: Counter[ProgramKey] = Counter()
    for program, count in zip(
        programs, sum_by(stacks.location, stacks["samples"], len(programs)).tolist(), strict=True
    ):
        inside[program] += count
    cpu, both = int(stacks["samples"].sum()), int(stacks["samples"].sum() + stacks["wait_samples"].sum())
    over = {program for program in inside if 100 * inside[program] >= min_cpu_percent * max(cpu, 1)}
    bits = {program: 1 << bit for bit, program in enumerate(applications - over)}
    cpu_by_set, both_by_set = _by_set_on_stack(stacks, [bits.get(program, 0) for program in programs])
    for program, bit in bits.items():
        for by_set, total in ((cpu_by_set, max(cpu, 1)), (both_by_set, both)):
            if 100 * sum(count for members, count in by_set.items() if members & bit) >= min_cpu_percent * total:
                over.add(program)
    return over


def _by_set_on_stack(stacks: StackTable, bit_of_location: list[int]) -> tuple[Counter[int], Counter[int]]:
    """The samples on a processor, and all samples, by the union of the bits of the locations on their stack."""
    members = np.append(np.array(bit_of_location, object)[stacks.location], 0)  # A root's parent looks up the 0.
    for rows in rows_by_depth(stacks.parent):
        members[rows] |= members[stacks.parent[rows]]
    cpu, both = Counter[int](), Counter[int]()
    rows = np.flatnonzero(stacks.has_figures())
    for key, on, off in zip(
        members[rows], stacks["samples"][rows].tolist(), stacks["wait_samples"][rows].tolist(), strict=True
    ):
        cpu[key] += on
        both[key] += on + off
    return cpu, both
