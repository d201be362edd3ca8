"""Deciding what to hook in an object, and under which names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from pex.abi.instructions import IS_BRANCHED_TO, IS_CALLED, IS_TARGET, LOOPS_TO_START, READS_RETURN_ADDRESS, REJOINS
from pex.abi.plan import Exit, HookKind
from pex.arch.current import branches, elf_abi, patching
from pex.arch.machine_code import BranchGraph, Function, ImportUse
from pex.arch.patches import CannotMove, Moved, Probe
from pex.symbols.cobol import find_programs, is_cobol
from pex.symbols.demangle import is_called_part
from pex.symbols.dwarf.lines import LineTable, decoding_in_background
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import find_functions
from pex.symbols.elf.plt import stub_at
from pex.symbols.names import Name, name_functions

_SPECIAL_IMPORTS = {
    **dict.fromkeys(("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext"), HookKind.HOOK_RETURNS_TWICE),
    **dict.fromkeys(("vfork", "__vfork"), HookKind.HOOK_VFORK),
    **dict.fromkeys(("dlsym", "dlvsym", "dlmopen", "dl_iterate_phdr", "clone"), HookKind.HOOK_SEES_CALLER),
    "backtrace": HookKind.HOOK_BACKTRACE,
    "_Unwind_Backtrace": HookKind.HOOK_UNWIND_BACKTRACE,
    "swapcontext": HookKind.HOOK_SWAP_CONTEXT,
}
_RUNTIME_SUPPORT = re.compile(
    r"(dlopen|_?mcount|__fentry__|__tls_get_addr|__libc_start_main|__cxa_finalize|__gmon_start__|_dl_relocate_static_pie)$"
    rf"|_ITM_|__cyg_profile|__(a|t|m|ub|l)san_|__sanitizer|{elf_abi.THUNKS}|__morestack"
    r"|_Z\w*?\d__(sanitizer|(a|t|m|ub|l)san)"
)
"""What the compiler and the C runtime call for their own ends. The agent counts dlopen in its own way. A sanitizer's
leak check runs in a task that shares a thread's local storage, so hooks there would take the two for one thread."""
_SANITIZER_SOURCE = re.compile(r"((a|t|m|ub|l)san|sanitizer)_\w+(\.cpp)?\.o")
_SANITIZER_HELPER = re.compile(r"real_(clock_gettime|pthread_(attr_getstack|create|join)|sigaction)")
_UNWINDER = re.compile(r"_Unwind_|uw_|__unw_|_ZN9libunwind")
_STACK_READERS = frozenset({"__sanitizer_set_report_path", *elf_abi.LIBUNWIND_STEPS})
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
    """A sanitizer's own calls of the import, which are sent past the hook: the address and the code of each."""


class Hooks(NamedTuple):
    functions: list[FunctionHook]
    imports: list[ImportHook]
    skipped: list[tuple[str, int, str]]
    """The name, address and reason of each function that gets no hook."""
    cold_parts: list[tuple[Function, Name]]
    """Each cold part with its function's name. A part has no hook to run, but a thread may be stopped in it."""
    probes: list[Probe]
    has_stack_reader: bool


def stack_walker(elf: Elf) -> str | None:
    """The name of a runtime in this object that walks stacks by their return addresses, if there is one."""
    if elf.has_section(".gopclntab") or elf.has_section(".go.buildinfo"):
        return "Go"
    return next((_STACK_WALKERS[symbol.name] for symbol in elf.functions if symbol.name in _STACK_WALKERS), None)


def choose_hooks(elf: Elf, debug: Elf | None, program: str, without_stubs: bool = False) -> Hooks:
    has_stack_reader = any(symbol.name in _STACK_READERS for symbol in elf.functions)
    without_stubs |= has_stack_reader
    with decoding_in_background(debug or elf):
        functions = find_functions(elf, debug)
        graph = branches.branch_graph(elf.code, functions, elf.imports, with_callers=without_stubs or is_cobol(elf))
        programs, bodies = find_programs(elf, functions, graph)
        entries = [function for function in functions if _is_called(function) and function not in bodies]
        slots = {use.slot for use in graph.import_uses if not _RUNTIME_SUPPORT.match(elf.imports[use.slot])}
        readers = {} if without_stubs else _return_address_readers(functions, graph)
        moved, reasons = _move_prologues(entries, readers, slots)
    names = name_functions(entries, programs, LineTable(debug or elf), program)
    hooks = Hooks(
        [FunctionHook(function, names[function], _kind(function), code) for function, code in moved.items()],
        _import_hooks(elf, graph, slots, moved),
        [(names[function].procedure, function.address, reason) for function, reason in reasons.items()],
        [(part, names[owner]) for part, owner in _cold_parts(functions, graph).items() if owner in moved],
        [],
        has_stack_reader,
    )
    if without_stubs:
        return _with_probes(hooks, elf, functions, graph)
    hooks.probes.extend(patching.exec_probes(functions, graph, moved))
    return hooks


def _with_probes(hooks: Hooks, elf: Elf, functions: list[Function], graph: BranchGraph) -> Hooks:
    """The same hooks, with probes in place of return stubs. A sanitizer's interceptors of libc become leaves."""
    uses = {use.address for use in graph.import_uses}
    interceptors = {symbol.address for symbol in elf.functions if symbol.name.lstrip("_").startswith("interceptor_")}
    helpers = {each.address for each in functions if interceptors and _SANITIZER_HELPER.fullmatch(each.symbol)}
    wanted = [hook for hook in hooks.functions if hook.function.address not in helpers]
    displaced = {hook.function: hook.moved.displaced for hook in wanted}
    planners = {each.address: patching.ProbePlanner(each, graph, uses, size) for each, size in displaced.items()}
    support = helpers | {function.address for function in functions if _is_runtime_support(function)}
    imports = {target: stub.symbol for target in graph.callers if (stub := stub_at(elf, target))}
    support |= {target for target, symbol in imports.items() if _RUNTIME_SUPPORT.match(symbol)}

    def probed(hook: FunctionHook) -> FunctionHook:
        address, symbol = hook.function.address, hook.function.symbol
        exit_kind = planners[address].probe_exits(lambda target: target in support)
        is_leaf = address in interceptors or (interceptors and _NEW_OR_DELETE.match(symbol))
        return hook._replace(
            kind=HookKind.HOOK_IMPORT if is_leaf else hook.kind,
            exit=Exit.EXIT_UNWINDS if _UNWINDS.match(symbol) else exit_kind,
        )

    def may_leave_frame_open(target: int) -> bool:
        if callee := planners.get(target):
            return not callee.is_sealed
        return target not in support and not _UNWINDS.match(imports.get(target, ""))

    hooked, probes = list(map(probed, wanted)), []
    runtime = {function for function in functions if function.address in support or function.address in interceptors}
    for function in functions:
        if function not in runtime or function in displaced:
            planner = planners.get(function.address) or patching.ProbePlanner(function, graph, uses, 0)
            if function not in runtime:
                planner.probe_return_addresses(may_leave_frame_open)
            probes += planner.probes
    bypasses = _calls_of_imports(runtime, imports, graph, displaced, {probe.address for probe in probes})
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
    callers: set[Function],
    imports: dict[int, str],
    graph: BranchGraph,
    displaced: dict[Function, int],
    probed: set[int],
) -> defaultdict[str, list[tuple[int, bytes]]]:
    """By symbol: the address and code of each call or jump to its stub in the procedure linkage table."""
    calls = defaultdict(list)
    for caller in sorted(
        callers & {each for stub in imports for each in graph.callers[stub]}, key=attrgetter("address")
    ):
        for address, stub, code in patching.branches_to(imports, caller):
            if address - caller.address >= displaced.get(caller, 0) and address not in probed:
                calls[imports[stub]].append((address, code))
    return calls


def _is_runtime_support(function: Function) -> bool:
    return bool(_RUNTIME_SUPPORT.match(function.symbol) or _SANITIZER_SOURCE.fullmatch(function.source))


def _exit_of_import(imported: ImportHook) -> Exit:
    if imported.kind >= HookKind.HOOK_SEES_CALLER:
        return Exit.EXIT_AT_ONCE
    return Exit.EXIT_UNWINDS if _UNWINDS.match(imported.symbol) else Exit.EXIT_RETURNS


def _return_address_readers(functions: list[Function], graph: BranchGraph) -> dict[Function, str]:
    """Gives the report a reason for each. A function that ends by jumping to another hands its return address on."""
    waiting = [function for function in functions if function.traits & READS_RETURN_ADDRESS]
    readers = dict.fromkeys(waiting, "it reads its own return address")
    while waiting:
        for jumper in graph.jumpers.get(waiting.pop().address, ()):
            if jumper not in readers:
                readers[jumper] = "it jumps to a function that reads its return address"
                waiting.append(jumper)
    return readers


def _move_prologues(
    entries: list[Function], readers: dict[Function, str], slots: set[int]
) -> tuple[dict[Function, Moved], dict[Function, str]]:
    """The prologues that can be moved safely, and why each of the others cannot."""
    moved, reasons = {}, {}
    for function in entries:
        try:
            if function.traits & LOOPS_TO_START:
                raise CannotMove("a loop begins at its first instruction")
            if function in readers:
                raise CannotMove(readers[function])
            if _UNWINDER.match(function.symbol):
                raise CannotMove("it is part of the unwinder")
            moved[function] = patching.move_prologue(function, slots)
        except CannotMove as reason:
            reasons[function] = str(reason)
    return moved, reasons


def _cold_parts(functions: list[Function], graph: BranchGraph) -> dict[Function, Function]:
    """Each cold part with the function that it was split from: the one that jumps into it, or that has its name."""
    by_symbol = {(function.symbol, function.source): function for function in functions}
    owners = {}
    for part in functions:
        if not part.is_entry:
            name = part.symbol.partition(".cold")[0]
            owner = (by_symbol.get((name, part.source)) or by_symbol.get((name, ""))) if name else None
            if owner := owner or next(iter(graph.jumpers.get(part.address, ())), None):
                owners[part] = owner
    return {part: owner for part, owner in owners.items() if owner.is_entry}


def _kind(function: Function) -> HookKind:
    return HookKind.HOOK_PART if is_called_part(function.symbol) else HookKind.HOOK_FUNCTION


def _import_hooks(elf: Elf, graph: BranchGraph, slots: set[int], moved: dict[Function, Moved]) -> list[ImportHook]:
    """A use that has been moved with a prologue is not patched where it was."""
    uses: dict[int, list[ImportUse]] = {slot: [] for slot in sorted(slots)}
    for use in graph.import_uses:
        function = use.function
        is_displaced = function in moved and use.address < function.address + moved[function].displaced
        if use.slot in slots and not is_displaced:
            uses[use.slot].append(use)
    return [
        ImportHook(slot, elf.imports[slot], _SPECIAL_IMPORTS.get(elf.imports[slot], HookKind.HOOK_IMPORT), of_slot)
        for slot, of_slot in uses.items()
    ]


def _is_called(function: Function) -> bool:
    """Without a name, the cold part of a function that has no frame looks like a function. It gives itself away by
    being branched to, or by jumping back."""
    if not function.is_entry or _is_runtime_support(function):
        return False
    is_part = function.traits & IS_BRANCHED_TO or (function.traits & REJOINS and function.traits & IS_TARGET)
    return bool(function.symbol or function.traits & IS_CALLED or not is_part)
