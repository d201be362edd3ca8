"""Building an object's branch graph from all of its x86-64 instructions, which recorder/survey.c reads."""

import ctypes
from array import array

from pex.abi.fields import packer
from pex.abi.instructions import FLOW_INDIRECT_JUMP, LINK_IMPORT, LINK_JUMP, CodeSection, Link, Survey
from pex.abi.libraries import recorder_library
from pex.arch.machine_code import AddressSet, BranchGraph, Function, ImportUse, Section
from pex.arch.x86_64.decoding import decode

_LINK = packer(Link)
_LARGEST_SPAN = 2**32


def branch_graph(
    sections: list[Section], functions: list[Function], imports: dict[int, str], *, with_callers: bool = True
) -> BranchGraph:
    """Also gives each function its traits. `sections` are those of code, and `imports` is by GOT slot."""
    origin = sections[0].address if sections else 0
    span = min(max((section.end for section in sections), default=0) - origin, _LARGEST_SPAN)
    graph = BranchGraph(AddressSet(origin, array("B", [0]) * (span // 8 + 1)))
    for target, index, offset, kind, size in _LINK.iter_unpack(
        _survey(sections, functions, imports, graph.targets, with_callers)
    ):
        function = functions[index]
        if kind == LINK_IMPORT:
            graph.import_uses.append(
                ImportUse(function.address + offset, target, function.code(size, offset), function)
            )
            continue
        if with_callers:
            graph.callers[target].append(function)
        if kind == LINK_JUMP:
            graph.jumpers[target].append(function)
    for section in sections:
        if section.name.startswith(".plt"):
            for each in decode(section.data, section.address):
                if each.flow == FLOW_INDIRECT_JUMP and each.slot in imports:
                    code = section.data[each.address - section.address : each.end - section.address]
                    graph.import_uses.append(ImportUse(each.address, each.slot, code, None))
    return graph


def _survey(
    sections: list[Section], functions: list[Function], imports: dict[int, str], targets: AddressSet, with_calls: bool
) -> "array[int]":
    """Fills in `targets` and the functions' traits, and gives the bytes of the links."""
    rows = [CodeSection(ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p), at, len(data)) for _, at, data in sections]
    buffers = {
        "addresses": array("Q", [function.address for function in functions]),
        "sizes": array("Q", [function.size for function in functions]),
        "sections": array("B", b"".join(map(bytes, rows))),
        "imports": array("Q", sorted(imports)),
        "targets": targets.bits,
        "traits": array("H", [0]) * len(functions),
        "prologues": array("B", [0]) * len(functions),
    }
    count, capacity = sum(buffers["sizes"]) // (16 if with_calls else 64), -1
    while count > capacity:  # The first count is a guess.
        capacity = count
        buffers["links"] = array("B", [0]) * (capacity * _LINK.size)
        survey = Survey(
            **{name: buffer.buffer_info()[0] for name, buffer in buffers.items()},
            function_count=len(functions),
            section_count=len(sections),
            import_count=len(imports),
            span=len(targets.bits) * 8,
            link_capacity=capacity,
            wants_calls=with_calls,
        )
        recorder_library().pex_survey(ctypes.byref(survey))
        count = survey.link_count
    for function, traits, size in zip(functions, buffers["traits"], buffers["prologues"], strict=True):
        function.traits, function.plain_prologue = traits, size
    return buffers["links"][: count * _LINK.size]
