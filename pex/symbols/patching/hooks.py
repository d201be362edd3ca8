"""Deciding what to hook in an object, and under which names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pex.abi.instructions import (
    HAS_EARLY_TARGET,
    IS_BRANCHED_TO,
    IS_CALLED,
    IS_TARGET,
    LOOPS_TO_START,
    READS_RETURN_ADDRESS,
    REJOINS,
)
from pex.abi.plan import EXIT_SHIFT, Exit, HookKind
from pex.arch.branch_graph import IN_PLT, BranchGraph
from pex.arch.current import branches, elf_abi, patching
from pex.arch.function_table import FunctionTable, Rows
from pex.arch.machine_code import Function
from pex.arch.patches import CannotMove, Moved, Probe
from pex.model.columns import Column, Mask
from pex.symbols.cobol import find_programs, is_cobol
from pex.symbols.demangle import is_called_part
from pex.symbols.dwarf.lines import LineTable, decoding_in_background, has_dwarf
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import find_functions
from pex.symbols.elf.plt import stub_at
from pex.symbols.elf.symbol_table import is_among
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
_UNWINDER = ("_Unwind_", "uw_", "__unw_", "_ZN9libunwind")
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


class ImportHook(NamedTuple):
    slot: int
    symbol: str
    kind: HookKind
    exit: Exit = Exit.EXIT_BY_STUB
    bypasses: Sequence[tuple[int, bytes]] = ()
    """A sanitizer's own calls of the import, which are sent past the hook: the address and the code of each."""


@dataclass
class Hooks:
    """The columns have a row for each of the object's functions."""

    functions: FunctionTable
    displaced: Column
    """The size of the instructions that give way to the hook's jump. 0 for a function that gets no hook."""
    moved: dict[int, Moved]
    """By row, the code that stands for those instructions, unless they are a plain prologue."""
    kinds: Column
    """The `HookKind`, and above it the `Exit`."""
    names: list[Name]
    name_of: Column
    """An index in `names`. A cold part has its function's: it has no hook to run, but a thread may be stopped in it.
    It is -1 for any other function that gets no hook."""
    skipped: list[tuple[str, int, str]]
    """The name, address and reason of each function that cannot be hooked."""
    imports: list[ImportHook]
    import_uses: NDArray[np.void]
    """Those that are to be patched."""
    has_stack_reader: bool
    probes: list[Probe] = field(default_factory=list)

    def names_by_address(self) -> dict[int, Name]:
        rows = np.flatnonzero(self.displaced)
        addresses = self.functions.columns["address"][rows].tolist()
        return {address: self.names[name] for address, name in zip(addresses, self.name_of[rows], strict=True)}


def stack_walker(elf: Elf) -> str | None:
    """The name of a runtime in this object that walks stacks by their return addresses, if there is one."""
    if elf.has_section(".gopclntab") or elf.has_section(".go.buildinfo"):
        return "Go"
    return next(filter(None, map(_STACK_WALKERS.get, elf.functions.names.tolist())), None)


def choose_hooks(elf: Elf, debug: Elf | None, program: str, without_stubs: bool = False) -> Hooks:
    has_stack_reader = not _STACK_READERS.isdisjoint(elf.functions.names.tolist())
    without_stubs |= has_stack_reader
    with decoding_in_background(debug or elf):
        functions = find_functions(elf, debug)
        graph = branches.branch_graph(elf.code, functions, elf.imports, with_callers=without_stubs or is_cobol(elf))
        programs, bodies = find_programs(elf, graph)
        is_support = _runtime_support(functions)
        is_wanted = _are_called(functions) & ~is_support
        is_wanted[functions.rows_of(list(bodies))] = False
        slots = {
            slot for slot in set(graph.import_uses["slot"].tolist()) if not _RUNTIME_SUPPORT.match(elf.imports[slot])
        }
        displaced, moved, reasons = _move_prologues(functions, is_wanted, _obstacles(graph, without_stubs), slots)
    entries, name_of = np.flatnonzero(is_wanted), np.cumsum(is_wanted) - 1
    names = name_functions(
        functions, entries, programs, LineTable(debug or elf) if has_dwarf(debug or elf) else None, program
    )
    skipped = [(names[name_of[row]].procedure, int(functions.columns["address"][row]), reasons[row]) for row in reasons]
    name_of[displaced == 0] = -1
    parts, owners = _cold_parts(graph)
    name_of[parts] = name_of[owners]
    is_part = np.fromiter(map(is_called_part, functions.symbols.tolist()), bool, len(functions)) & (displaced > 0)
    hooks = Hooks(
        functions,
        displaced,
        moved,
        np.where(is_part, HookKind.HOOK_PART, HookKind.HOOK_FUNCTION),
        names,
        name_of,
        skipped,
        [
            ImportHook(slot, elf.imports[slot], _SPECIAL_IMPORTS.get(elf.imports[slot], HookKind.HOOK_IMPORT))
            for slot in sorted(slots)
        ],
        _uses_in_place(graph, slots, displaced),
        has_stack_reader,
    )
    if without_stubs:
        return _with_probes(hooks, elf, graph, is_support)
    return replace(hooks, probes=list(patching.exec_probes(graph, displaced)))


def _with_probes(hooks: Hooks, elf: Elf, graph: BranchGraph, is_support: Mask) -> Hooks:
    """The same hooks, with probes in place of return stubs. A sanitizer's interceptors of libc become leaves."""
    functions = list(graph.functions)
    interceptors = {symbol.address for symbol in elf.functions if symbol.name.lstrip("_").startswith("interceptor_")}
    helpers = [row for row, each in enumerate(functions) if interceptors and _SANITIZER_HELPER.fullmatch(each.symbol)]
    hooks.displaced[helpers], hooks.name_of[helpers], is_support[helpers] = 0, -1, True
    hooked = np.flatnonzero(hooks.displaced).tolist()
    displaced = {functions[row]: int(hooks.displaced[row]) for row in hooked}
    planners = {each.address: patching.ProbePlanner(each, graph, size) for each, size in displaced.items()}
    support = set(graph.functions.columns["address"][is_support].tolist())
    imports = {target: stub.symbol for target in graph.callers if (stub := stub_at(elf, target))}
    support |= {target for target, symbol in imports.items() if _RUNTIME_SUPPORT.match(symbol)}

    def may_leave_frame_open(target: int) -> bool:
        if callee := planners.get(target):
            return not callee.is_sealed
        return target not in support and not _UNWINDS.match(imports.get(target, ""))

    for row in hooked:
        address, symbol = functions[row].address, functions[row].symbol
        exit_kind = planners[address].probe_exits(lambda target: target in support)
        if address in interceptors or (interceptors and _NEW_OR_DELETE.match(symbol)):
            hooks.kinds[row] = HookKind.HOOK_IMPORT
        hooks.kinds[row] |= (Exit.EXIT_UNWINDS if _UNWINDS.match(symbol) else exit_kind) << EXIT_SHIFT
    runtime = {function for function in functions if function.address in support or function.address in interceptors}
    probes = []
    for function in functions:
        if function not in runtime or function in displaced:
            planner = planners.get(function.address) or patching.ProbePlanner(function, graph, 0)
            if function not in runtime:
                planner.probe_return_addresses(may_leave_frame_open)
            probes += planner.probes
    bypasses = _calls_of_imports(runtime, imports, graph, displaced, {probe.address for probe in probes})
    leaves = [each._replace(exit=_exit_of_import(each), bypasses=bypasses[each.symbol]) for each in hooks.imports]
    uses = hooks.import_uses[~np.isin(hooks.import_uses["function"], graph.functions.rows_of(list(runtime)))]
    return replace(hooks, imports=leaves, import_uses=uses, probes=probes)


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


def _runtime_support(functions: FunctionTable) -> Mask:
    """Searching a mangled name takes too long to do for each."""
    sources = set(filter(_SANITIZER_SOURCE.fullmatch, set(functions.sources.tolist())))
    found = np.fromiter(map(sources.__contains__, functions.sources.tolist()), bool, len(functions))
    symbols = enumerate(functions.symbols.tolist())
    found[
        [
            row
            for row, name in symbols
            if (name[:2] not in ("_Z", "_R") or "san" in name) and _RUNTIME_SUPPORT.match(name)
        ]
    ] = True
    return found


def _exit_of_import(imported: ImportHook) -> Exit:
    if imported.kind >= HookKind.HOOK_SEES_CALLER:
        return Exit.EXIT_AT_ONCE
    return Exit.EXIT_UNWINDS if _UNWINDS.match(imported.symbol) else Exit.EXIT_RETURNS


def _obstacles(graph: BranchGraph, without_stubs: bool) -> dict[int, str]:
    """By row, a reason for the report why a function must have no hook."""
    functions = graph.functions
    symbols = enumerate(functions.symbols.tolist())
    reasons = {row: "it is part of the unwinder" for row, symbol in symbols if symbol.startswith(_UNWINDER)}
    reads = functions.has(0 if without_stubs else READS_RETURN_ADDRESS)
    rows, reason = np.flatnonzero(reads), "it reads its own return address"
    while len(rows):  # A function that ends by jumping to another hands its return address on.
        reasons |= dict.fromkeys(rows.tolist(), reason)
        rows, reason = (
            graph.jumpers(functions.columns["address"][rows]),
            "it jumps to a function that reads its return address",
        )
        reads[rows := rows[~reads[rows]]] = True
    loops = np.flatnonzero(functions.has(LOOPS_TO_START))
    return reasons | dict.fromkeys(loops.tolist(), "a loop begins at its first instruction")


def _move_prologues(
    functions: FunctionTable, is_wanted: Mask, obstacles: dict[int, str], slots: set[int]
) -> tuple[Column, dict[int, Moved], dict[int, str]]:
    """`Hooks.displaced` and `Hooks.moved`, and by row why a prologue cannot be moved."""
    sizes = functions.columns["prologue"]["size"]
    is_plain = (sizes > 0) & (sizes <= functions.columns["room"]) & ~functions.has(HAS_EARLY_TARGET)
    is_plain[list(obstacles)] = False
    displaced, others = (sizes * (is_plain & is_wanted)).astype(np.int64), np.flatnonzero(is_wanted & ~is_plain)
    moved, reasons = {}, {}
    for row, function in zip(others.tolist(), functions.at(others), strict=True):
        try:
            if row in obstacles:
                raise CannotMove(obstacles[row])
            moved[row] = patching.move_prologue(function, slots)
        except CannotMove as reason:
            reasons[row] = str(reason)
    displaced[list(moved)] = [each.displaced for each in moved.values()]
    return displaced, moved, reasons


def _cold_parts(graph: BranchGraph) -> tuple[Rows, Rows]:
    """The cold parts, and the function that each was split from: the one that has its name, or that jumps into it."""
    functions, is_entry = graph.functions, np.append(graph.functions.columns["is_entry"], False)
    parts = np.flatnonzero(~is_entry[:-1])
    owners = graph.first_jumpers(functions.columns["address"][parts])
    wholes = [symbol.partition(".cold")[0] for symbol in functions.symbols[parts].tolist()]
    rows = np.flatnonzero(list(map((set(wholes) - {""}).__contains__, functions.symbols.tolist())))
    by_symbol = dict(
        zip(zip(functions.symbols[rows], functions.sources[rows], strict=True), rows.tolist(), strict=True)
    )
    named = [
        by_symbol.get(key, by_symbol.get((key[0], ""), -1))
        for key in zip(wholes, functions.sources[parts], strict=True)
    ]
    owners = np.where(np.array(named) >= 0, np.array(named, np.intp), owners)
    return parts[is_entry[owners]], owners[is_entry[owners]]


def _uses_in_place(graph: BranchGraph, slots: set[int], displaced: Column) -> NDArray[np.void]:
    """A use that has been moved with a prologue is not patched where it was."""
    uses = graph.import_uses[is_among(graph.import_uses["slot"], slots)]
    ends = np.append(graph.functions.columns["address"] + displaced.astype(np.uint64), np.uint64(0))
    return np.asarray(uses.compress((uses["function"] == IN_PLT) | (uses["address"] >= ends[uses["function"]])))


def _are_called(functions: FunctionTable) -> Mask:
    """Without a name, the cold part of a function that has no frame looks like a function. It gives itself away by
    being branched to, or by jumping back."""
    is_part = functions.has(IS_BRANCHED_TO) | (functions.has(REJOINS) & functions.has(IS_TARGET))
    return np.asarray(functions.columns["is_entry"] & ((functions.symbols != "") | functions.has(IS_CALLED) | ~is_part))
