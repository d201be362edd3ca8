"""Deciding what to hook in an object, and under which names."""

import re
from dataclasses import dataclass, field

from pex.symbols.cobol import find_programs
from pex.symbols.demangle import is_called_part
from pex.symbols.elf import Elf
from pex.symbols.functions import Function, find_functions
from pex.symbols.lines import LineTable
from pex.symbols.names import Name, name_functions
from pex.symbols.plan_layout import HookKind
from pex.symbols.prologue import CannotMove, Moved, move_prologue
from pex.symbols.return_address import return_address_readers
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


@dataclass(frozen=True)
class FunctionHook:
    function: Function
    name: Name
    kind: HookKind
    moved: Moved


@dataclass(frozen=True)
class ImportHook:
    slot: int
    symbol: str
    kind: HookKind
    uses: list[ImportUse]


@dataclass
class Hooks:
    functions: list[FunctionHook] = field(default_factory=list)
    imports: list[ImportHook] = field(default_factory=list)
    skipped: list[tuple[str, int, str]] = field(default_factory=list)
    """Name, address and reason."""


def stack_walker(elf: Elf) -> str | None:
    """The name of such a runtime, if this object holds one."""
    if elf.has_section(".gopclntab") or elf.has_section(".go.buildinfo"):
        return "Go"
    return next((_STACK_WALKERS[symbol.name] for symbol in elf.functions if symbol.name in _STACK_WALKERS), None)


def choose_hooks(elf: Elf, debug: Elf | None, program: str) -> Hooks:
    functions = find_functions(elf, debug)
    found = survey(elf, functions)
    programs, insides = find_programs(elf, functions, found)
    entries = [function for function in functions if _is_called(function, found) and function not in insides]
    names = name_functions(entries, programs, LineTable(debug or elf), program)
    slots = {use.slot for use in found.import_uses if not _PLUMBING.match(elf.imports[use.slot])}

    hooks, displaced, readers = Hooks(), set[int](), return_address_readers(functions, found)
    for function in entries:
        try:
            if function in found.looping:
                raise CannotMove("a loop begins at its first instruction")
            if function in readers:
                raise CannotMove(readers[function])
            if _UNWINDER.match(function.symbol):
                raise CannotMove("it is part of the unwinder")
            moved = move_prologue(function, found.targets, slots)
        except CannotMove as reason:
            hooks.skipped.append((names[function].procedure, function.address, str(reason)))
            continue
        kind = HookKind.HOOK_PART if is_called_part(function.symbol) else HookKind.HOOK_FUNCTION
        hooks.functions.append(FunctionHook(function, names[function], kind, moved))
        displaced.update(range(function.address, function.address + moved.displaced))

    uses: dict[int, list[ImportUse]] = {slot: [] for slot in sorted(slots)}
    for use in found.import_uses:
        if use.slot in slots and use.instruction.ip not in displaced:
            uses[use.slot].append(use)
    for slot, sites in uses.items():
        symbol = elf.imports[slot]
        hooks.imports.append(ImportHook(slot, symbol, _SPECIAL_IMPORTS.get(symbol, HookKind.HOOK_IMPORT), sites))
    return hooks


def _is_called(function: Function, found: Survey) -> bool:
    """Without a name, the cold part of a function that has no frame looks like a function. It gives itself away by
    being branched to, or by jumping back."""
    if not function.is_entry or _PLUMBING.match(function.symbol):
        return False
    is_part = function.address in found.branched_to or (
        function in found.rejoining and function.address in found.targets
    )
    return bool(function.symbol) or function.address in found.called or not is_part
