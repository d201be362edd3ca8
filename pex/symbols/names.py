"""The names of functions, which are the same in every type of collection."""

import os.path
from dataclasses import dataclass

from pex.symbols.cobol import Program
from pex.symbols.demangle import demangled, is_cold_part, original
from pex.symbols.functions import Function
from pex.symbols.scope import Lines


@dataclass(frozen=True)
class Name:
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
    names, firsts, wholes = {}, dict[tuple[str, str], Name](), dict[tuple[str, str], Function]()
    cold = {function for function in functions if is_cold_part(function.symbol)}
    for function in functions:
        cobol = programs.get(function, Program("", ""))
        procedure = cobol.name or demangled(original(function.symbol)) or unnamed(program, function.address)
        file, line = (cobol.source, 0) if cobol.source else _beginning(function, lines)
        names[function] = name = Name(procedure, os.path.basename(file or function.source) or program, file, line)
        if function not in cold:
            key = procedure, file or function.source
            firsts[key] = min(firsts.get(key, name), name, key=lambda name: name.line)
            wholes[procedure, function.source] = function
    public = {name.procedure: name for function, name in names.items() if not function.is_local}
    for function, name in names.items():
        is_copy_of_public = function.symbol != original(function.symbol) and name.procedure in public and not name.file
        key = name.procedure, name.file or function.source
        names[function] = public[name.procedure] if is_copy_of_public else firsts.get(key, name)
    for part in cold:
        procedure = names[part].procedure
        names[part] = names[wholes.get((procedure, part.source)) or wholes.get((procedure, ""), part)]
    return names


def _beginning(function: Function, lines: Lines) -> tuple[str, int]:
    scopes = lines.scopes(function.address)
    return (scopes[0].file, scopes[0].line) if scopes and scopes[0].file and scopes[0].line else ("", 0)
