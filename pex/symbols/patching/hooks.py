"""Deciding what to hook in an object, and under which names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from iced_x86 import Decoder, Instruction

from pex.abi.plan import Exit, HookKind
from pex.symbols.cobol import find_programs
from pex.symbols.demangle import is_called_part
from pex.symbols.dwarf.lines import LineTable, decoding_meanwhile
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import Function, find_functions
from pex.symbols.instructions import stub_at
from pex.symbols.names import Name, name_functions
from pex.symbols.patching.exec_probes import exec_probes
from pex.symbols.patching.probes import Probe, ProbePlanner
from pex.symbols.patching.prologue import JUMP_SIZE, CannotMove, Moved, move_prologue
from pex.symbols.patching.return_address import return_address_readers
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
_SANITIZER_SOURCE = re.compile(r"((a|t|m|ub|l)san|sanitizer)_\w+(\.cpp)?\.o")
_SANITIZER_HELPER = re.compile(r"real_(clock_gettime|pthread_(attr_getstack|create|join)|sigaction)")
_UNWINDER = re.compile(r"_Unwind_|uw_|__unw_|_ZN9libunwind")
_STACK_READERS = frozenset({"__sanitizer_set_report_path", "_ULx86_64_step", "_Ux86_64_step"})
"""Functions that show that a sanitizer or an unwinder is linked into an object."""
_UNWINDS = re.compile(
    r"(__cxa_(re)?throw|_{0,2}(sig)?longjmp(_chk)?|_Unwind_(Resume|RaiseException)|pthread_exit)$|_ZSt\d+__throw_"
)
_NEW_OR_DELETE = re.compile(r"_Z(nw|na|dl|da)")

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
    exit: Exit = Exit.EXIT_BY_STUB


class ImportHook(NamedTuple):
    slot: int
    symbol: str
    kind: HookKind
    uses: list[ImportUse]
    exit: Exit = Exit.EXIT_BY_STUB
    bypasses: Sequence[tuple[int, bytes]] = ()
    """A sanitizer's own calls of it, which are sent past the hook: the address and the code of each."""


class Hooks(NamedTuple):
    functions: list[FunctionHook]
    imports: list[ImportHook]
    skipped: list[tuple[str, int, str]]
    """Name, address and reason."""
    cold_parts: list[tuple[Function, Name]]
    """Each with its function's name. It has no hook to run, but a thread may be found in it."""
    probes: list[Probe]
    has_stack_reader: bool


def stack_walker(elf: Elf) -> str | None:
    """The name of such a runtime, if this object holds one."""
    if elf.has_section(".gopclntab") or elf.has_section(".go.buildinfo"):
        return "Go"
    return next((_STACK_WALKERS[symbol.name] for symbol in elf.functions if symbol.name in _STACK_WALKERS), None)


def choose_hooks(elf: Elf, debug: Elf | None, program: str, without_stubs: bool = False) -> Hooks:
    has_stack_reader = any(symbol.name in _STACK_READERS for symbol in elf.functions)
    without_stubs |= has_stack_reader
    with decoding_meanwhile(debug or elf):
        functions = find_functions(elf, debug)
        found = survey(elf, functions)
        programs, insides = find_programs(elf, functions, found)
        entries = [function for function in functions if _is_called(function, found) and function not in insides]
        slots = {use.slot for use in found.import_uses if not _PLUMBING.match(elf.imports[use.slot])}
        readers = {} if without_stubs else return_address_readers(functions, found)
        moved, reasons = _move_prologues(entries, found, readers, slots)
    names = name_functions(entries, programs, LineTable(debug or elf), program)
    hooks = Hooks(
        [FunctionHook(function, names[function], _kind(function), code) for function, code in moved.items()],
        _import_hooks(elf, found, slots, moved),
        [(names[function].procedure, function.address, reason) for function, reason in reasons.items()],
        [(part, names[owner]) for part, owner in _cold_parts(functions, found).items() if owner in moved],
        [],
        has_stack_reader,
    )
    if without_stubs:
        return _with_probes(hooks, elf, functions, found)
    uses = {use.instruction.ip for use in found.import_uses}
    for function in functions:
        displaced = moved[function].displaced if function in moved else 0
        hooks.probes.extend(exec_probes(function, found.targets, uses, displaced))
    return hooks


def _with_probes(hooks: Hooks, elf: Elf, functions: list[Function], found: Survey) -> Hooks:
    """The same hooks, but for how their calls are seen to end. A sanitizer's stand-ins for libc become leaves."""
    uses = {use.instruction.ip for use in found.import_uses}
    interceptors = {symbol.address for symbol in elf.functions if symbol.name.lstrip("_").startswith("interceptor_")}
    helpers = {each.address for each in functions if interceptors and _SANITIZER_HELPER.fullmatch(each.symbol)}
    wanted = [hook for hook in hooks.functions if hook.function.address not in helpers]
    displaced = {hook.function: hook.moved.displaced for hook in wanted}
    planners = {each.address: ProbePlanner(each, found, uses, size) for each, size in displaced.items()}
    plumbing = helpers | {function.address for function in functions if _is_plumbing(function)}
    imports = {target: stub.symbol for target in found.callers if (stub := stub_at(elf, target))}
    plumbing |= {target for target, symbol in imports.items() if _PLUMBING.match(symbol)}

    def probed(hook: FunctionHook) -> FunctionHook:
        address, symbol = hook.function.address, hook.function.symbol
        way_out = planners[address].probe_exits(lambda jump: jump.near_branch_target in plumbing)
        is_leaf = address in interceptors or (interceptors and _NEW_OR_DELETE.match(symbol))
        return hook._replace(
            kind=HookKind.HOOK_IMPORT if is_leaf else hook.kind,
            exit=Exit.EXIT_UNWINDS if _UNWINDS.match(symbol) else way_out,
        )

    def may_leave_frame_open(call: Instruction) -> bool:
        target = call.near_branch_target
        if callee := planners.get(target):
            return not callee.is_sealed
        return target not in plumbing and not _UNWINDS.match(imports.get(target, ""))

    hooked, probes = list(map(probed, wanted)), []
    runtime = {function for function in functions if function.address in plumbing or function.address in interceptors}
    for function in functions:
        if function not in runtime or function in displaced:
            planner = planners.get(function.address) or ProbePlanner(function, found, uses, 0)
            if function not in runtime:
                planner.probe_return_sites(may_leave_frame_open)
            probes += planner.probes
    bypasses = _calls_of_imports(runtime, imports, found, displaced, {probe.address for probe in probes})
    leaves = [
        each._replace(
            exit=_exit_of_import(each),
            uses=[use for use in each.uses if use.function not in runtime],
            bypasses=bypasses[each.symbol],
        )
        for each in hooks.imports
    ]
    return hooks._replace(functions=hooked, imports=leaves, probes=probes)


def _calls_of_imports(
    callers: set[Function], imports: dict[int, str], found: Survey, displaced: dict[Function, int], probed: set[int]
) -> defaultdict[str, list[tuple[int, bytes]]]:
    """By symbol: the address and code of each call or jump to its stub in the procedure linkage table."""
    calls = defaultdict(list)
    for caller in sorted(
        callers & {each for stub in imports for each in found.callers[stub]}, key=attrgetter("address")
    ):
        code = caller.code(caller.size)
        for each in Decoder(64, code, ip=caller.address):
            offset = each.ip - caller.address
            is_moved = offset < displaced.get(caller, 0) or each.ip in probed
            if each.near_branch_target in imports and each.len == JUMP_SIZE and not is_moved:
                calls[imports[each.near_branch_target]].append((each.ip, code[offset : offset + JUMP_SIZE]))
    return calls


def _is_plumbing(function: Function) -> bool:
    return bool(_PLUMBING.match(function.symbol) or _SANITIZER_SOURCE.fullmatch(function.source))


def _exit_of_import(imported: ImportHook) -> Exit:
    if imported.kind >= HookKind.HOOK_SEES_CALLER:
        return Exit.EXIT_AT_ONCE
    return Exit.EXIT_UNWINDS if _UNWINDS.match(imported.symbol) else Exit.EXIT_RETURNS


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


def _cold_parts(functions: list[Function], found: Survey) -> dict[Function, Function]:
    """Each with the function that it was split from: the one that jumps into it, or that has its name."""
    by_symbol = {(function.symbol, function.source): function for function in functions}
    owners = {}
    for part in functions:
        if not part.is_entry:
            name = part.symbol.partition(".cold")[0]
            owner = (by_symbol.get((name, part.source)) or by_symbol.get((name, ""))) if name else None
            if owner := owner or next(iter(found.jumpers.get(part.address, ())), None):
                owners[part] = owner
    return {part: owner for part, owner in owners.items() if owner.is_entry}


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
    if not function.is_entry or _is_plumbing(function):
        return False
    is_part = function.address in found.branched_to or (
        function in found.rejoining and function.address in found.targets
    )
    return bool(function.symbol) or function.address in found.called or not is_part
