"""The patch points for counting system calls: before each `syscall`, the instructions that give way to a jump.

The `syscall` itself stays where it is, so signals, restarts, cancellation and new threads find it as they expect.
"""

from collections.abc import Iterator

from iced_x86 import Code, Decoder, FlowControl, Instruction, Register

from pex.abi.plan import POINT_CODE_SIZE, POINT_REFERENCES, CodeReference, SyscallPoint
from pex.arch.machine_code import BranchGraph, Function
from pex.arch.patches import CannotMove, Moved
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP, branches_to
from pex.arch.x86_64.patching.prologue import move_instruction
from pex.arch.x86_64.signal_frames import SIGRETURN_CODE

_SYSCALL = b"\x0f\x05"
_NUMBER_FROM_RSI = b"\x48\x89\xf0"
_READ = b"\x31\xc0"
_FRAME_REGISTERS = (Register.RSP, Register.ESP, Register.RBP)


def syscall_points(functions: list[Function], graph: BranchGraph) -> Iterator[SyscallPoint]:
    for function in functions:
        # The padding is read too, since the CFI of `clone` ends just before its `syscall`.
        code = function.code(function.room)
        if _SYSCALL not in code or SIGRETURN_CODE in code:
            continue
        instructions = list(Decoder(64, code, ip=function.address))
        if _is_cancellation_bridge(instructions, code):
            yield from _calls_of(function, graph.callers[function.address], _NUMBER_FROM_RSI, function.address)
            continue
        if code.startswith(_READ + _SYSCALL):  # There is no room for a jump.
            yield from _calls_of(function, graph.callers[function.address], _READ, function.address + len(_READ))
        has_table = any(each.flow_control == FlowControl.INDIRECT_BRANCH for each in instructions)
        for index, instruction in enumerate(instructions):
            if instruction.code == Code.SYSCALL and instruction.ip <= function.end:
                start = _start_of_run(instructions[:index], graph.targets, has_table)
                if start is not None and (point := _point(function, start, instruction.ip)):
                    yield point


def _start_of_run(before: list[Instruction], targets: set[int], has_table: bool) -> int | None:
    """The nearest address that leaves room for a jump, if nothing can enter between there and the `syscall`."""
    for instruction in reversed(before):
        goes_on = instruction.flow_control in (FlowControl.NEXT, FlowControl.CONDITIONAL_BRANCH)
        moves_frame = instruction.stack_pointer_increment or instruction.op0_register in _FRAME_REGISTERS
        if not goes_on or moves_frame or instruction.next_ip in targets:
            return None
        if before[-1].next_ip - instruction.ip >= JUMP_SIZE:
            return instruction.ip
        if has_table:  # Any instruction may be a case of the jump table.
            return None
    return None


def _point(function: Function, start: int, end: int) -> SyscallPoint | None:
    original = function.code(end - function.address)[start - function.address :]
    decoder, moved = Decoder(64, original, ip=start), Moved()
    try:
        for instruction in decoder:
            raw = original[instruction.ip - start : instruction.next_ip - start]
            move_instruction(moved, instruction, raw, decoder, set())
    except CannotMove:
        return None
    fits = len(moved.code) <= POINT_CODE_SIZE and len(moved.references) <= POINT_REFERENCES
    return _pack(start, end, JUMP[0], original, moved) if fits else None


def _is_cancellation_bridge(instructions: list[Instruction], code: bytes) -> bool:
    """From 2.41 glibc makes every cancellable call in one function, which first tests the thread's flags at (%rdi).

    glibc cancels a thread only if the signal finds it inside that function, so it must not leave for a stub.
    """
    first = next((each for each in instructions if each.code != Code.ENDBR64), instructions[0])
    reads_flags = first.code == Code.MOV_R32_RM32 and first.memory_base == Register.RDI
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
