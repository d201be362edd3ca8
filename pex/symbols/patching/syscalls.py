"""The plan for counting a library's system calls."""

from pathlib import Path

from pex.abi.plan import PLAN_VERSION, PlanHeader
from pex.arch.current import branches, patching
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.elf.functions import find_functions
from pex.symbols.patching.plan import Plan, refusal


def plan_system_calls(path: Path) -> Plan:
    try:
        elf = Elf(path)
        points = list(patching.syscall_points(branches.branch_graph(elf.code, find_functions(elf, None), {})))
    except MALFORMED as error:
        return refusal(f"has a C library that cannot be read as an ELF file ({error}).")
    return Plan(bytes(PlanHeader(PLAN_VERSION, point_count=len(points))) + b"".join(map(bytes, points)))
