"""GnuCOBOL's programs.

A program PAY-TAX becomes a C function PAY__TAX, which does no more than call PAY__TAX_ with the procedure division.
"""

import re

from pex.symbols.functions import Function
from pex.symbols.survey import Survey

_ENTERS_PROGRAM = "cob_module_global_enter"
_NESTED = re.compile(r"_\d+__$")


def find_programs(imports: dict[int, str], found: Survey) -> tuple[dict[Function, str], set[Function]]:
    """The functions that stand for a PROGRAM-ID or an ENTRY, with their names, and those that are their insides."""
    bodies: set[Function] = set()
    for use in found.import_uses:
        if imports[use.slot] == _ENTERS_PROGRAM:
            stub = use.instruction.ip
            through_stub = (caller for start in (stub, stub - 4) for caller in found.callers.get(start, ()))
            bodies.update([use.function] if use.function else through_stub)
    programs, insides = dict[Function, str](), set[Function]()
    for body in bodies:
        entries = [caller for caller in found.callers.get(body.address, ()) if caller is not body]
        is_inlined = not body.is_local or not entries or bool(_NESTED.search(body.symbol))
        if not is_inlined:
            insides.add(body)
        programs |= {entry: _program_id(entry.symbol) for entry in ([body] if is_inlined else entries)}
    return {entry: name for entry, name in programs.items() if name and name != "main"}, insides


def _program_id(symbol: str) -> str:
    """The compiler writes - as __, and puts _ before a leading digit."""
    return re.sub(r"^_(?=\d)", "", _NESTED.sub("", symbol.partition(".")[0])).replace("__", "-")
