"""What x86-64 adds to ELF: its relocation types, CFI and PLT."""

from pex.arch.machine_code import Section

GLOB_DAT, JUMP_SLOT, IRELATIVE = 6, 7, 37
CFI_AT_ENTRY = b"\x0c\x07\x08\x90\x01"
"""The frame ends 8 above rsp, and the return address lies just below its end."""
THUNKS = "__x86_(indirect|return)_thunk|__llvm_retpoline"
"""A pattern for the symbols of code that compilers put in the way of branches."""
LIBUNWIND_STEPS = ("_ULx86_64_step", "_Ux86_64_step")
_ENDBR64 = b"\xf3\x0f\x1e\xfa"


def plt_stub_size(section: Section, is_static: bool) -> int:
    is_short = (section.name == ".plt.got" or is_static) and not section.data.startswith(_ENDBR64)
    return 8 if is_short and section.name != ".iplt" else 16
