"""Building an object's branch graph from all of its x86-64 instructions, which recorder/survey.c reads."""

import ctypes
from array import array

import numpy as np
from numpy.typing import NDArray

from pex.abi.instructions import FLOW_INDIRECT_JUMP, LINK_IMPORT, CodeSection, Link, PlainPrologue, Survey
from pex.abi.libraries import recorder_library
from pex.arch.branch_graph import IMPORT_USE, IN_PLT, BranchGraph
from pex.arch.function_table import FunctionTable
from pex.arch.machine_code import AddressSet, Section
from pex.arch.x86_64.decoding import decode

_LARGEST_SPAN = 2**32


def branch_graph(
    sections: list[Section], functions: FunctionTable, imports: dict[int, str], *, with_callers: bool = True
) -> BranchGraph:
    """Also gives each function its traits. `sections` are those of code, and `imports` is by GOT slot."""
    origin = sections[0].address if sections else 0
    span = min(max((section.end for section in sections), default=0) - origin, _LARGEST_SPAN)
    targets = AddressSet(origin, array("B", [0]) * (span // 8 + 1))
    links = _survey(sections, functions, imports, targets, with_callers)
    used, links = links[links["kind"] == LINK_IMPORT], links[links["kind"] != LINK_IMPORT]
    uses = np.empty(len(used), IMPORT_USE)
    uses["address"] = functions.columns["address"][used["function"]] + used["offset"]
    uses["slot"], uses["function"], uses["size"] = used["target"], used["function"], used["size"]
    stubs = [
        (each.address, each.slot, IN_PLT, each.size)
        for section in sections
        if section.name.startswith(".plt")
        for each in decode(section.data, section.address)
        if each.flow == FLOW_INDIRECT_JUMP and each.slot in imports
    ]
    links = links.take(np.argsort(links["target"], kind="stable"))
    return BranchGraph(functions, targets, links, np.append(uses, np.array(stubs, IMPORT_USE)))


def _survey(
    sections: list[Section], functions: FunctionTable, imports: dict[int, str], targets: AddressSet, with_calls: bool
) -> NDArray[np.void]:
    """Fills in `targets` and the functions' traits, and gives the links."""
    rows = [CodeSection(ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p), at, len(data)) for _, at, data in sections]
    traits, prologues = np.zeros(len(functions), np.uint16), np.zeros(len(functions), np.dtype(PlainPrologue))
    buffers = {
        "addresses": functions.columns["address"].copy(),
        "sizes": functions.columns["size"].copy(),
        "sections": np.frombuffer(b"".join(map(bytes, rows)), np.uint8),
        "imports": np.array(sorted(imports), np.uint64),
        "targets": np.frombuffer(targets.bits, np.uint8),
        "traits": traits,
        "prologues": prologues,
    }
    count, capacity = int(buffers["sizes"].sum()) // 16, -1
    while count > capacity:  # The first count is a guess.
        capacity = count
        buffers["links"] = links = np.empty(capacity, np.dtype(Link))
        survey = Survey(
            **{name: buffer.ctypes.data for name, buffer in buffers.items()},
            function_count=len(functions),
            section_count=len(sections),
            import_count=len(imports),
            span=len(targets.bits) * 8,
            link_capacity=capacity,
            wants_calls=with_calls,
        )
        recorder_library().pex_survey(ctypes.byref(survey))
        count = survey.link_count
    functions.set_traits(traits, prologues)
    return links[:count]
