"""Which instructions give way to a counting stub."""

import ctypes
import re
import subprocess
from pathlib import Path

import psutil

from pex.abi.plan import PlanHeader, SyscallPoint
from pex.arch.x86_64 import syscalls
from pex.symbols.elf.file import Elf
from pex.symbols.patching.syscalls import plan_system_calls
from tests.runtimes.native.toolchain import need


def points_of(path):
    image = plan_system_calls(path).image
    count = PlanHeader.from_buffer_copy(image).point_count
    return list((SyscallPoint * count).from_buffer_copy(image, ctypes.sizeof(PlanHeader)))


def test_only_what_is_safe_is_displaced(compile_c):
    library = compile_c("shapes.so", "-shared", "-nostdlib", Path(__file__).with_name("programs") / "call_shapes.s")
    at = {function.name: function.address for function in Elf(library).functions}
    planned = {(point.address, point.resume) for point in points_of(library)}
    assert planned == {(at["plain"], at["plain"] + 5), (at["cancellable"], at["bridge"])}


def test_points_of_the_c_library_lie_where_objdump_sees_instructions():
    libc = next(each.path for each in psutil.Process().memory_maps() if each.path.endswith("/libc.so.6"))
    listing = subprocess.check_output([need("objdump"), "-d", "--no-show-raw-insn", libc], text=True)
    mnemonics = {int(address, 16): name for address, name in re.findall(r"^ +(\w+):\t(\w+)", listing, re.MULTILINE)}
    entries = {address for address, name in mnemonics.items() if name == "syscall"}
    points = points_of(Path(libc))
    assert all(point.address in mnemonics and point.resume in mnemonics for point in points)
    assert len(entries & {point.resume for point in points}) > 0.95 * len(entries)


def test_names():
    assert [syscalls.name_of(number) for number in (0, 262, 334, 435, 452, 400)] == [
        *("read", "newfstatat", "rseq", "clone3", "fchmodat2", "syscall_0x190")
    ]
