"""Any bytes at all, taken for a function. Seeded tests and the fuzzer share this check."""

from contextlib import suppress

import numpy as np

from pex.abi.instructions import OP_UNKNOWN
from pex.arch.current import branches, decoding, patching
from pex.arch.function_table import FunctionTable
from pex.arch.machine_code import Function, Section
from pex.arch.patches import CannotMove

ADDRESS = 0x1000


def try_code(code):
    instructions = decoding.decode(code, ADDRESS)
    assert [ADDRESS, *(each.end for each in instructions)] == [
        *(each.address for each in instructions),
        ADDRESS + len(code),
    ]
    for each in instructions:
        own = code[each.address - ADDRESS : each.end - ADDRESS]
        assert list(map(bytes, decoding.decode(own, each.address))) == [bytes(each)]
        assert all(cut.operation == OP_UNKNOWN for cut in decoding.decode(own[:-1], each.address, 1))
    section = Section(".text", ADDRESS, code)
    functions = FunctionTable.of([Function(ADDRESS, len(code), section, room=len(code))] if code else [])
    graph = branches.branch_graph([section], functions, {})
    inside = range(ADDRESS, section.end)
    assert {at for at in inside if at in graph.targets} == {each.target for each in instructions} & {*inside}
    for function in functions:
        with suppress(CannotMove):
            patching.move_prologue(function, ())
        planner = patching.ProbePlanner(function, graph, 0)
        planner.probe_exits(bool)
        planner.probe_return_addresses(bool)
    list(patching.exec_probes(graph, np.zeros(len(functions), np.int64)))
    list(patching.syscall_points(graph))
