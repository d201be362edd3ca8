"""Finding GnuCOBOL's programs among an object's functions.

A program PAY-TAX becomes a C function PAY__TAX, which does no more than call its body, PAY__TAX_, with the procedure
division. On its first call the body describes itself to the runtime: by PROGRAM-ID, build date and source file.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from pex.arch.branch_graph import IN_PLT, BranchGraph
from pex.arch.current import decoding
from pex.arch.machine_code import Function, Section
from pex.symbols.elf.file import Elf
from pex.symbols.elf.plt import stub_at
from pex.symbols.elf.symbol_table import is_among

_ENTERS_PROGRAM = "cob_module_global_enter"
_NESTED = re.compile(r"_\d+__$")
_BUILD_DATE = re.compile(r"[A-Z][a-z]{2} [ \d]\d \d{4} \d\d:\d\d:\d\d")
_PROGRAM_ID = re.compile(r"[\w$#@-]{1,63}")
_SOURCE = re.compile(r".+\.(cob|cbl|cobol)", re.IGNORECASE)


class Program(NamedTuple):
    """A PROGRAM-ID, and its source file."""

    name: str
    source: str


def is_cobol(elf: Elf) -> bool:
    return _ENTERS_PROGRAM.encode() in elf.section(".dynstr").data and _ENTERS_PROGRAM in elf.imports.values()


def find_programs(elf: Elf, graph: BranchGraph) -> tuple[dict[Function, Program], dict[Function, Program]]:
    """The functions that stand for a PROGRAM-ID or an ENTRY, and the other functions of each program."""
    bodies = _bodies(elf, graph)
    if not bodies:
        return {}, {}
    strings, callees = elf.section(".rodata"), defaultdict[Function, list[Function]](list)
    for function in graph.functions:
        for caller in bodies.intersection(graph.callers.get(function.address, ())):
            callees[caller] += [function] * (function not in bodies)
    programs, inner = dict[Function, Program](), dict[Function, Program]()
    for body in bodies:
        descriptions = ((function, _description(function, strings)) for function in (body, *callees[body]))
        describer, own = next((pair for pair in descriptions if pair[1].name), (body, Program("", "")))
        callers = {caller for caller in graph.callers.get(body.address, ()) if caller is not body}
        entries = {caller for caller in callers if caller not in bodies and caller.symbol != "main"}
        if entries == callers and entries and body.is_local and not _NESTED.search(body.symbol):
            programs |= {entry: Program(_program_id(entry.symbol) or own.name, own.source) for entry in entries}
            named = [programs[entry] for entry in sorted(entries, key=lambda entry: entry.address)]
            whole = own if own in named else named[0]
        else:  # The compiler has inlined the body into its entry, or the entry into its caller.
            programs[body] = whole = Program(own.name or _program_id(body.symbol), own.source)
            inner |= dict.fromkeys(entries if body.is_local else (), whole)
        inner |= dict.fromkeys((describer, body), whole)
    return programs, {function: whole for function, whole in inner.items() if function not in programs}


def _bodies(elf: Elf, graph: BranchGraph) -> set[Function]:
    slots = [slot for slot, symbol in elf.imports.items() if symbol == _ENTERS_PROGRAM]
    uses = graph.import_uses[is_among(graph.import_uses["slot"], slots)]
    bodies = set(graph.functions.at(uses["function"][uses["function"] != IN_PLT]))
    for address in uses["address"][uses["function"] == IN_PLT].tolist():
        bodies.update(graph.callers.get(stub.address if (stub := stub_at(elf, address)) else address, ()))
    return bodies


def _description(function: Function, strings: Section) -> Program:
    """An optimiser reorders the loads, so the name and the file are those that are loaded nearest to the date."""
    loaded = [(at, strings.text_at(address)) for at, address in decoding.addresses_loaded(function)]
    dated = next((at for at, text in loaded if _BUILD_DATE.fullmatch(text)), None)
    nearest = [text for _, text in sorted(loaded, key=lambda load: abs(load[0] - dated))] if dated else []
    return Program(*(next(filter(form.fullmatch, nearest), "") for form in (_PROGRAM_ID, _SOURCE)))


def _program_id(symbol: str) -> str:
    """The compiler writes - as __, and puts _ before a leading digit."""
    return re.sub(r"^_(?=\d)", "", _NESTED.sub("", symbol.partition(".")[0])).replace("__", "-")
