"""The patch points for counting system calls: before each `syscall`, the instructions that give way to a jump.

The `syscall` itself stays where it is, so signals, restarts, cancellation and new threads find it as they expect.
"""

from collections.abc import Iterator

from pex.abi.instructions import (
    FLOW_INDIRECT_JUMP,
    OP_LOAD,
    OP_POP,
    OP_PUSH,
    OP_SYSCALL,
    Instruction,
)
from pex.abi.plan import POINT_CODE_SIZE, POINT_REFERENCES, CodeReference, SyscallPoint
from pex.arch.branch_graph import BranchGraph
from pex.arch.machine_code import AddressSet, Function
from pex.arch.patches import CannotMove, Moved
from pex.arch.x86_64.decoding import RBP, RDI, RSP, decode
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP, branches_to
from pex.arch.x86_64.patching.prologue import GOES_ON, move_instruction
from pex.arch.x86_64.signal_frames import SIGRETURN_CODE

_SYSCALL = b"\x0f\x05"
_NUMBER_FROM_RSI = b"\x48\x89\xf0"
_READ = b"\x31\xc0"
_ENDBR64 = b"\xf3\x0f\x1e\xfa"


def syscall_points(graph: BranchGraph) -> Iterator[SyscallPoint]:
    for function in graph.functions:
        # The padding is read too, since the CFI of `clone` ends just before its `syscall`.
        code = function.code(function.room)
        if _SYSCALL not in code or SIGRETURN_CODE in code:
            continue
        instructions = decode(code, function.address)
        if _is_cancellation_bridge(instructions, code):
            yield from _calls_of(function, graph.callers[function.address], _NUMBER_FROM_RSI, function.address)
            continue
        if code.startswith(_READ + _SYSCALL):  # There is no room for a jump.
            yield from _calls_of(function, graph.callers[function.address], _READ, function.address + len(_READ))
        has_table = any(each.flow == FLOW_INDIRECT_JUMP for each in instructions)
        for index, instruction in enumerate(instructions):
            if instruction.operation == OP_SYSCALL and instruction.address <= function.end:
                run = _run_before(instructions[:index], graph.targets, has_table)
                if run and (point := _point(function, run)):
                    yield point


def _run_before(before: list[Instruction], targets: AddressSet, has_table: bool) -> list[Instruction] | None:
    """The fewest instructions that leave room for a jump, if nothing can enter between them and the `syscall`."""
    for count, instruction in enumerate(reversed(before), 1):
        sets_frame = instruction.first == RSP or (instruction.first == RBP and instruction.width == 8)
        moves_frame = sets_frame or instruction.operation in (OP_PUSH, OP_POP)
        if instruction.flow not in GOES_ON or moves_frame or instruction.end in targets:
            return None
        if before[-1].end - instruction.address >= JUMP_SIZE:
            return before[-count:]
        if has_table:  # Any instruction may be a case of the jump table.
            return None
    return None


def _point(function: Function, run: list[Instruction]) -> SyscallPoint | None:
    start, end, moved = run[0].address, run[-1].end, Moved()
    original = function.code(end - start, start - function.address)
    try:
        for instruction in run:
            move_instruction(moved, instruction, function)
    except CannotMove:
        return None
    fits = len(moved.code) <= POINT_CODE_SIZE and len(moved.references) <= POINT_REFERENCES
    return _pack(start, end, JUMP[0], original, moved) if fits else None


def _is_cancellation_bridge(instructions: list[Instruction], code: bytes) -> bool:
    """From 2.41 glibc makes every cancellable call in one function, which first tests the thread's flags at (%rdi).

    glibc cancels a thread only if the signal finds it inside that function, so it must not leave for a stub.
    """
    first = instructions[code.startswith(_ENDBR64)]
    reads_flags = first.operation == OP_LOAD and first.width == 4 and first.base == RDI
    return reads_flags and _NUMBER_FROM_RSI in code[: code.index(_SYSCALL)]


def _calls_of(function: Function, callers: list[Function], load_number: bytes, resume: int) -> Iterator[SyscallPoint]:
    """Counts on the way into a function that cannot be patched itself."""
    for caller in dict.fromkeys(callers):
        for address, _, original in branches_to({function.address}, caller):
            yield _pack(address, resume, original[0], original, Moved(bytearray(load_number)))


def _pack(address: int, resume: int, opcode: int, original: bytes, moved: Moved) -> SyscallPoint:
    point = SyscallPoint(address, resume, opcode, len(original), len(moved.code), len(moved.references))
    point.original[: len(original)] = original
    point.code[: len(moved.code)] = moved.code
    for index, reference in enumerate(moved.references):
        point.references[index] = CodeReference(*reference)
    return point
