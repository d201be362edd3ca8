"""The plan for counting a library's system calls: before each `syscall`, the instructions that give way to a jump.

The `syscall` itself stays where it is, so signals, restarts, cancellation and new threads find it as they expect.
"""

from collections.abc import Iterator
from pathlib import Path

from iced_x86 import Code, Decoder, FlowControl, Instruction, Register

from pex.abi.plan import PLAN_VERSION, SITE_CODE_SIZE, SITE_REFERENCES, CallSite, PlanHeader, SiteReference
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.elf.functions import Function, find_functions
from pex.symbols.instructions import RETURN_FROM_SIGNAL
from pex.symbols.patching.cache import Plan, refusal
from pex.symbols.patching.prologue import JUMP_SIZE, CannotMove, Moved, move_instruction
from pex.symbols.survey import survey

_SYSCALL = b"\x0f\x05"
_JUMP, _CALL = 0xE9, 0xE8
_NUMBER_FROM_RSI = b"\x48\x89\xf0"
_READ = b"\x31\xc0"
_FRAME_REGISTERS = (Register.RSP, Register.ESP, Register.RBP)


def plan_call_sites(path: Path) -> Plan:
    try:
        sites = list(_sites(Elf(path)))
    except MALFORMED as error:
        return refusal(f"has a C library that cannot be read as an ELF file ({error}).")
    return Plan(bytes(PlanHeader(PLAN_VERSION, site_count=len(sites))) + b"".join(map(bytes, sites)))


def _sites(elf: Elf) -> Iterator[CallSite]:
    functions = find_functions(elf, None)
    branches = survey(elf, functions)
    for function in functions:
        # With what follows it: the unwind table of `clone` ends just before its `syscall`.
        code = function.code(function.room)
        if _SYSCALL not in code or RETURN_FROM_SIGNAL in code:
            continue
        instructions = list(Decoder(64, code, ip=function.address))
        if _is_cancellation_bridge(instructions, code):
            yield from _calls_of(function, branches.callers[function.address], _NUMBER_FROM_RSI, function.address)
            continue
        if code.startswith(_READ + _SYSCALL):  # There is no room for a jump.
            yield from _calls_of(function, branches.callers[function.address], _READ, function.address + len(_READ))
        has_table = any(each.flow_control == FlowControl.INDIRECT_BRANCH for each in instructions)
        for index, instruction in enumerate(instructions):
            if instruction.code == Code.SYSCALL and instruction.ip <= function.end:
                start = _start_of_run(instructions[:index], branches.targets, has_table)
                if start is not None and (site := _site(function, start, instruction.ip)):
                    yield site


def _start_of_run(before: list[Instruction], targets: set[int], has_table: bool) -> int | None:
    """The nearest address that leaves room for a jump, if nothing can enter between there and the `syscall`."""
    for instruction in reversed(before):
        goes_on = instruction.flow_control in (FlowControl.NEXT, FlowControl.CONDITIONAL_BRANCH)
        moves_frame = instruction.stack_pointer_increment or instruction.op0_register in _FRAME_REGISTERS
        if not goes_on or moves_frame or instruction.next_ip in targets:
            return None
        if before[-1].next_ip - instruction.ip >= JUMP_SIZE:
            return instruction.ip
        if has_table:  # Any instruction may be one of its cases.
            return None
    return None


def _site(function: Function, start: int, end: int) -> CallSite | None:
    original = function.code(end - function.address)[start - function.address :]
    decoder, moved = Decoder(64, original, ip=start), Moved()
    try:
        for instruction in decoder:
            raw = original[instruction.ip - start : instruction.next_ip - start]
            move_instruction(moved, instruction, raw, decoder, set())
    except CannotMove:
        return None
    fits = len(moved.code) <= SITE_CODE_SIZE and len(moved.references) <= SITE_REFERENCES
    return _pack(start, end, _JUMP, original, moved) if fits else None


def _is_cancellation_bridge(instructions: list[Instruction], code: bytes) -> bool:
    """From 2.41 glibc makes every cancellable call in one function, which first tests the thread's flags at (%rdi).

    It cancels a thread only if the signal finds it inside that function, so the thread must not leave it for a stub.
    """
    first = next((each for each in instructions if each.code != Code.ENDBR64), instructions[0])
    reads_flags = first.code == Code.MOV_R32_RM32 and first.memory_base == Register.RDI
    return reads_flags and _NUMBER_FROM_RSI in code[: code.index(_SYSCALL)]


def _calls_of(function: Function, callers: list[Function], load_number: bytes, resume: int) -> Iterator[CallSite]:
    """Counts on the way into a function that cannot be patched itself."""
    for caller in dict.fromkeys(callers):
        code = caller.code(caller.size)
        for instruction in Decoder(64, code, ip=caller.address):
            original = code[instruction.ip - caller.address : instruction.next_ip - caller.address]
            if instruction.near_branch_target == function.address and original[0] in (_JUMP, _CALL):
                yield _pack(instruction.ip, resume, original[0], original, Moved(bytearray(load_number)))


def _pack(address: int, resume: int, opcode: int, original: bytes, moved: Moved) -> CallSite:
    site = CallSite(address, resume, opcode, len(original), len(moved.code), len(moved.references))
    site.original[: len(original)] = original
    site.code[: len(moved.code)] = moved.code
    for index, reference in enumerate(moved.references):
        site.references[index] = SiteReference(*reference)
    return site
