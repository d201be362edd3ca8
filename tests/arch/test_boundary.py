"""Registers, assembly, opcodes and system call numbers appear only in pex/arch."""

import re
from pathlib import Path

import pytest

from pex.arch.x86_64 import syscalls as x86_64_syscalls

PACKAGE = Path(__file__).parents[2] / "pex"
_OLD_CALLS = "access|arch_prctl|chmod|creat|dup2|epoll_wait|fork|lstat|mkdir|open|pipe|poll|readlink|rename|stat|time"

# Each kind of detail: its pattern, and lines that the pattern has to catch.
DETAILS = {
    "register": (
        r"(?i)(?<![a-z0-9])([re](ax|bx|cx|dx|si|di|sp|bp|ip)|r(8|9|1[0-5])|[xyz]mm\d+|eflags|[fg]s_base|gregs)(?![a-z0-9])",
        ["registers.orig_rax", "values[DWARF_RSP]", "gregs[REG_R8]"],
    ),
    "assembly": (
        r'\b(__asm__|__asm|asm)\b(?!\("\w+"\)|/)|__builtin_ia32|intrin\.h|cpuid\.h|<asm/',
        ['__asm__ volatile("pause");', '__asm__(".text\\n"', "__builtin_ia32_rdtsc()"],
    ),
    "opcode": (
        r"(?i)\b\w*(jump|call|ret|opcode)\w* ==? 0x[0-9a-f]{2}\b(?<!0x80)|\\x0f\\x05|\\xf3\\x0f",
        ["enum { DIRECT_CALL = 0xE8 };", "_JUMP = 0xE9"],
    ),
    "architecture's constant": (
        r"\b(EM_X86|R_X86|PERF_REG_X86|AUDIT_ARCH_)|__x86_64__|arch[./]x86_64",
        ["machine == EM_X86_64", '#include "arch/x86_64/cpu.h"', "from pex.arch.x86_64 import syscalls"],
    ),
    "system call number": (
        r"\b(SYS|__NR)_\w+ (= )?\d|\b(syscall|kernel_call)\(\d|\.syscall (==|!=|in) \(?[1-9]"
        r"|\b_?(CLONE3?|CLONES|OPENAT2|FUTEX|PPOLL|GETPID|GETTID|PIDFD_OPEN|PERF_EVENT_OPEN)\b[\w, ]* = \(?\d",
        ["enum { SYS_OPENAT2 = 437 };", "libc.syscall(434, pid)", "registers.syscall == 202", "_CLONES = (56, 435)"],
    ),
    "system call that newer architectures lack": (
        rf"(\bSYS_|\bKERNEL\()({_OLD_CALLS}|select|unlink|vfork)\b",
        ["KERNEL(stat, path, &file)", "number == SYS_open"],
    ),
}


def shared_sources():
    paths = (path for pattern in ("*.py", "*.c", "*.h") for path in PACKAGE.rglob(pattern))
    return [path for path in paths if not path.is_relative_to(PACKAGE / "arch")]


@pytest.mark.parametrize("kind", DETAILS)
def test_shared_code_has_no_detail_of_an_architecture(kind):
    pattern, examples = DETAILS[kind]
    assert all(re.search(pattern, example) for example in examples)
    found = [
        f"{path.relative_to(PACKAGE)}: {match[0]}"
        for path in shared_sources()
        for match in re.finditer(pattern, path.read_text())
    ]
    assert not found, "\n".join(found)


def test_each_listed_system_call_exists():
    """`numbers` passes over a name that it does not know, so a misspelt one would go unnoticed."""
    lists = [
        each for path in shared_sources() for each in re.findall(r"syscalls\.numbers\((.*?)\)", path.read_text(), re.S)
    ]
    names = set(re.findall(r"\w+", " ".join(lists)))
    assert "futex" in names
    assert names <= x86_64_syscalls.NUMBERS.keys()
