"""The names of functions, which are the same in every type of collection."""

import os.path
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from pex.arch.machine_code import Function
from pex.symbols.cobol import Program
from pex.symbols.demangle import demangled, is_cold_part, original
from pex.symbols.dwarf.scope import Lines

_NO_PROGRAM = Program("", "")


class Name(NamedTuple):
    procedure: str
    module: str = ""
    file: str = ""
    line: int = 0


def unnamed(program: str, address: int) -> str:
    return f"{program}+{address:#x}"


def name_functions(
    functions: list[Function], programs: dict[Function, Program], lines: Lines, program: str
) -> dict[Function, Name]:
    """A function's copies and parts get the very name of the one that begins first in the source."""
    names, namesakes = {}, defaultdict[str, list[Function]](list)
    module_of = cache(lambda file: os.path.basename(file) or program)
    for function in functions:
        procedure, source = programs.get(function, _NO_PROGRAM)
        procedure = procedure or demangled(original(function.symbol)) or unnamed(program, function.address)
        file, line = (source, 0) if source else _beginning(function, lines)
        names[function] = Name(procedure, module_of(file or function.source), file, line)
        namesakes[procedure].append(function)
    for group in namesakes.values():
        if len(group) > 1:
            names |= _united({function: names[function] for function in group})
    return names


def _united(own: dict[Function, Name]) -> dict[Function, Name]:
    """Gives functions of one procedure's name a single `Name`, unless they are from different source files."""
    firsts, wholes = dict[str, Name](), dict[str, Function]()
    for function, name in own.items():
        if not is_cold_part(function.symbol):
            file = name.file or function.source
            firsts[file] = min(firsts.get(file, name), name, key=lambda name: name.line)
            wholes[function.source] = function
    public = next((name for function, name in reversed(own.items()) if not function.is_local), None)
    names = {}
    for function, name in own.items():
        is_copy = function.symbol != original(function.symbol) and not name.file
        names[function] = public if public and is_copy else firsts.get(name.file or function.source, name)
    for part in own:
        if is_cold_part(part.symbol):
            names[part] = names[wholes.get(part.source) or wholes.get("", part)]
    return names


def _beginning(function: Function, lines: Lines) -> tuple[str, int]:
    scopes = lines.scopes(function.address)
    return (scopes[0].file, scopes[0].line) if scopes and scopes[0].file and scopes[0].line else ("", 0)
