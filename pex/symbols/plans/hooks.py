"""Deciding what to hook in an object, and under which names."""

import re
from typing import NamedTuple

from pex.symbols.cobol import find_programs
from pex.symbols.demangle import is_called_part
from pex.symbols.elf import Elf
from pex.symbols.functions import Function, find_functions
from pex.symbols.lines import LineTable, decoding_meanwhile
from pex.symbols.names import Name, name_functions
from pex.symbols.plans.layout import HookKind
from pex.symbols.plans.prologue import CannotMove, Moved, move_prologue
from pex.symbols.plans.return_address import return_address_readers
from pex.symbols.survey import ImportUse, Survey, survey

_SPECIAL_IMPORTS = {
    **dict.fromkeys(("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext"), HookKind.HOOK_RETURNS_TWICE),
    **dict.fromkeys(("vfork", "__vfork"), HookKind.HOOK_VFORK),
    **dict.fromkeys(("dlsym", "dlvsym", "dlmopen", "dl_iterate_phdr", "clone"), HookKind.HOOK_SEES_CALLER),
    "backtrace": HookKind.HOOK_BACKTRACE,
    "_Unwind_Backtrace": HookKind.HOOK_UNWIND_BACKTRACE,
    "swapcontext": HookKind.HOOK_SWAP_CONTEXT,
}
_PLUMBING = re.compile(
    r"(dlopen|_?mcount|__fentry__|__tls_get_addr|__libc_start_main|__cxa_finalize|__gmon_start__|_dl_relocate_static_pie)$"
    r"|_ITM_|__cyg_profile|__(a|t|m|ub|l)san_|__sanitizer|__x86_(indirect|return)_thunk|__llvm_retpoline|__morestack"
    r"|_Z\w*?\d__(sanitizer|(a|t|m|ub|l)san)"
)
"""What the compiler and the C runtime call for their own ends. The agent counts dlopen in its own way. A sanitizer's
leak check runs in a task that shares a thread's local storage, so hooks there would take the two for one thread."""
_UNWINDER = re.compile(r"_Unwind_|uw_|__unw_|_ZN9libunwind")

# Runtimes that find their way about a stack by its return addresses.
_STACK_WALKERS = {
    "runtime.goexit": "Go",
    "_cgo_topofstack": "Go",
    "JNI_CreateJavaVM": "Java",
    "_ZN2v82V810InitializeEi": "V8",
    "_ZN2v82V810InitializeEv": "V8",
    "coreclr_initialize": ".NET",
    "mono_jit_init": "Mono",
    "caml_start_program": "OCaml",
    "luaJIT_setmode": "LuaJIT",
    "rpython_startup_code": "PyPy",
}


class FunctionHook(NamedTuple):
    function: Function
    name: Name
    kind: HookKind
    moved: Moved


class ImportHook(NamedTuple):
    slot: int
    symbol: str
    kind: HookKind
    uses: list[ImportUse]


class Hooks(NamedTuple):
    functions: list[FunctionHook]
    imports: list[ImportHook]
    skipped: list[tuple[str, int, str]]
    """Name, address and reason."""


def stack_walker(elf: Elf) -> str | None:
    """The name of such a runtime, if this object holds one."""
    if elf.has_section(".gopclntab") or elf.has_section(".go.buildinfo"):
        return "Go"
    return next((_STACK_WALKERS[symbol.name] for symbol in elf.functions if symbol.name in _STACK_WALKERS), None)


def choose_hooks(elf: Elf, debug: Elf | None, program: str) -> Hooks:
    with decoding_meanwhile(debug or elf):
        functions = find_functions(elf, debug)
        found = survey(elf, functions)
        programs, insides = find_programs(elf, functions, found)
        entries = [function for function in functions if _is_called(function, found) and function not in insides]
        slots = {use.slot for use in found.import_uses if not _PLUMBING.match(elf.imports[use.slot])}
        moved, reasons = _move_prologues(entries, found, return_address_readers(functions, found), slots)
    names = name_functions(entries, programs, LineTable(debug or elf), program)
    return Hooks(
        [FunctionHook(function, names[function], _kind(function), code) for function, code in moved.items()],
        _import_hooks(elf, found, slots, moved),
        [(names[function].procedure, function.address, reason) for function, reason in reasons.items()],
    )


def _move_prologues(
    entries: list[Function], found: Survey, readers: dict[Function, str], slots: set[int]
) -> tuple[dict[Function, Moved], dict[Function, str]]:
    """Those that can be moved safely, and why each of the others cannot."""
    moved, reasons = {}, {}
    for function in entries:
        try:
            if function in found.looping:
                raise CannotMove("a loop begins at its first instruction")
            if function in readers:
                raise CannotMove(readers[function])
            if _UNWINDER.match(function.symbol):
                raise CannotMove("it is part of the unwinder")
            moved[function] = move_prologue(function, found.targets, slots)
        except CannotMove as reason:
            reasons[function] = str(reason)
    return moved, reasons


def _kind(function: Function) -> HookKind:
    return HookKind.HOOK_PART if is_called_part(function.symbol) else HookKind.HOOK_FUNCTION


def _import_hooks(elf: Elf, found: Survey, slots: set[int], moved: dict[Function, Moved]) -> list[ImportHook]:
    """A use that has been moved with a prologue is not patched where it was."""
    uses: dict[int, list[ImportUse]] = {slot: [] for slot in sorted(slots)}
    for use in found.import_uses:
        function = use.function
        is_displaced = function in moved and use.instruction.ip < function.address + moved[function].displaced
        if use.slot in slots and not is_displaced:
            uses[use.slot].append(use)
    return [
        ImportHook(slot, elf.imports[slot], _SPECIAL_IMPORTS.get(elf.imports[slot], HookKind.HOOK_IMPORT), sites)
        for slot, sites in uses.items()
    ]


def _is_called(function: Function, found: Survey) -> bool:
    """Without a name, the cold part of a function that has no frame looks like a function. It gives itself away by
    being branched to, or by jumping back."""
    if not function.is_entry or _PLUMBING.match(function.symbol):
        return False
    is_part = function.address in found.branched_to or (
        function in found.rejoining and function.address in found.targets
    )
    return bool(function.symbol) or function.address in found.called or not is_part
