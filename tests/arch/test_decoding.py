"""The instruction decoder, against binutils."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from pex.abi.instructions import PROGRAM_COUNTER, READS_RETURN_ADDRESS
from pex.arch.current import branches, decoding
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import find_functions
from tests.arch.noise import try_code
from tests.symbols.source.sampled import instructions, run

RARE = """
    vpcmov 8(%rip), %xmm1, %xmm2, %xmm3; vfrczps 8(%rip), %ymm1; bextr $0x1234, 8(%rip), %eax; pop 8(%rip)
    vfmaddps 8(%rip), %xmm1, %xmm2, %xmm3; vzeroupper; vpshufd $1, 8(%rip), %ymm9; rorx $3, 8(%rip), %r9
    vpternlogd $1, 64(%rax,%r9,2), %zmm20, %zmm1{%k1}; vaddph 8(%rip), %zmm1, %zmm2; vfmadd132ph (%rax), %zmm1, %zmm2
    vcvttps2udq 8(%rip), %zmm1; kmovq %k1, %rax; vpgatherdd (%rax,%zmm4,4), %zmm1{%k1}; tileloadd (%rax,%rbx), %tmm1
    pshufb 8(%rip), %xmm1; palignr $3, 8(%rip), %xmm1; crc32w (%rax), %eax; extrq $1, $2, %xmm1; pfadd 8(%rip), %mm1
    movabs 0x1122334455, %al; movabs $0x1122334455, %r9; movw $1, 8(%rip); testb $1, 8(%rip); notl 8(%rip)
    enter $8, $1; ret $8; mov %cr0, %rbp; 1: xbegin 1b; xabort $1; loop 1b; jrcxz 1b; bnd jmp 1b; notrack jmp *%rax
"""
USUAL = """
    mov 0x8(%rsp,%rax,4),%rbx; movl $0x1,0x4(%rax,%rbx,8); cmp $0xffffffffffffffff,%rdi; shl %cl,%eax; push %rbp; ret
    call *%rax; movzbl (%rdi),%eax; lock cmpxchg %edx,(%rdi); mov %fs:0x28,%rax; vpaddb %ymm17,%ymm31,%ymm17{%k5}
"""


def assembled(folder, body):
    source = f".type f, @function\nf: {body}\n.size f, . - f\n"
    command = ["gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", folder / "f.so"]
    subprocess.run(command, input=source, text=True, check=True)
    return folder / "f.so"


def compare_with_objdump(path):
    """Gives the number of instructions that were compared."""
    expected, count = instructions(path, "--section=.text"), 0
    for function in find_functions(Elf(path), None):
        found = decoding.instructions_of(function)
        # objdump joins `fwait` to the next instruction, and the FDE of a signal's return begins a byte early.
        if function.address in expected and not any(
            function.code(1, each.address - function.address) == b"\x9b" for each in found
        ):
            for each in found:
                size, text = expected[each.address]
                target = re.search(r"^[^#]* ([0-9a-f]+) <", text)
                operand = re.search(r"\(%rip\).*# ([0-9a-f]+)", text)
                assert (each.size, each.target, each.displacement % 2**64 if each.base == PROGRAM_COUNTER else 0) == (
                    size,
                    *(int(match[1], 16) if match else 0 for match in (target, operand)),
                ), text
            count += len(found)
    return count


def test_rare_encodings(tmp_path):
    assert compare_with_objdump(assembled(tmp_path, RARE)) == len(re.split("[;\n]", RARE.strip()))


@pytest.mark.slow
@pytest.mark.parametrize(("library", "least"), [("libm.so.6", 50_000), ("libmvec.so.1", 10_000)])
def test_the_maths_libraries(library, least):
    """They have code for x87, SSE, AVX, FMA4 and AVX-512."""
    assert compare_with_objdump(Path(run("gcc", f"-print-file-name={library}").strip())) > least


def test_text_reads_as_objdumps(tmp_path):
    path = assembled(tmp_path, USUAL)
    texts = [decoding.disassemble(Elf(path).bytes_at, address)[1] for address in instructions(path)]
    assert texts == re.split(r"[;\n] +", USUAL.strip())


def test_an_instruction_that_capstone_lacks_keeps_its_size(monkeypatch):
    monkeypatch.setattr(decoding._capstone(), "disasm", lambda *_: iter(()))
    each, text = decoding.disassemble(lambda *_: b"\xc5\xf8\x77\x90", 0)
    assert (each.size, text) == (3, ".byte 0xc5,0xf8,0x77")


@pytest.mark.parametrize(
    ("body", "reads"),
    [
        ("push %rbp; mov %rsp, %rbp; call *%rdi; mov 8(%rbp), %r12", True),
        ("push %rbx; sub $16, %rsp; call *%rdi; mov 24(%rsp), %rax", True),
        ("push %rbx; mov 16(%rsp), %rax; push %rax; call *%rdi", False),
        ("push %rbx; call *%rdi; push %rax; mov 8(%rsp), %rax", False),
    ],
)
def test_a_load_of_the_return_address_is_told_from_others(tmp_path, body, reads):
    elf = Elf(assembled(tmp_path, body))
    [function] = functions = find_functions(elf, None)
    branches.branch_graph(elf.code, functions, {})
    assert bool(function.traits & READS_RETURN_ADDRESS) == reads


def test_noise():
    chance = random.Random(1)
    pieces = [b"\x0f\x05", b"\x0f", b"\x62", b"\xc4", b"\x8f", b"\x66" * 7, b"\xc3", b"\xf3\x0f\x1e\xfa", b""]
    for count in range(600):
        try_code(b"".join(chance.choice(pieces) + chance.randbytes(chance.randrange(6)) for _ in range(count % 20)))
