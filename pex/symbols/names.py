"""The names of functions, which are the same in every type of collection."""

import os.path
from collections import defaultdict
from functools import cache
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from pex.arch.function_table import FunctionTable, Rows
from pex.arch.machine_code import Function
from pex.symbols.cobol import Program
from pex.symbols.demangle import demangled, is_cold_part, original
from pex.symbols.dwarf.scope import Lines


class Name(NamedTuple):
    procedure: str
    module: str = ""
    file: str = ""
    line: int = 0


def unnamed(program: str, address: int) -> str:
    return f"{program}+{address:#x}"


def name_functions(
    functions: FunctionTable, rows: Rows, programs: dict[Function, Program], lines: Lines | None, program: str
) -> list[Name]:
    """A function's copies and parts get the very name of the one that begins first in the source."""
    addresses, symbols = functions.columns["address"][rows].tolist(), functions.symbols[rows].tolist()
    module_of = cache(lambda file: os.path.basename(file) or program)
    procedures = [
        demangled(original(symbol) if "." in symbol else symbol) if symbol else unnamed(program, address)
        for symbol, address in zip(symbols, addresses, strict=True)
    ]
    names = list(map(Name, procedures, map(module_of, functions.sources[rows].tolist())))
    given = {function.address: each for function, each in programs.items()}
    for at, address in enumerate(addresses if given or lines else ()):
        procedure, source = given.get(address, ("", ""))
        procedures[at] = procedure or procedures[at]
        file, line = _beginning(address, lines) if lines and not source else (source, 0)
        names[at] = Name(procedures[at], module_of(file) if file else names[at].module, file, line)

    # Namesakes can differ only if one has a place in the source, or the suffix of a copy.
    may_differ = {name.procedure for name, symbol in zip(names, symbols, strict=True) if "." in symbol or name.file}
    namesakes = defaultdict[str, list[int]](list)
    for at in compress(count(), map(may_differ.__contains__, procedures)):
        namesakes[procedures[at]].append(at)
    groups = [group for group in namesakes.values() if len(group) > 1 and len({names[at] for at in group}) > 1]
    members = iter(functions.at(rows[np.array([at for group in groups for at in group], np.intp)]))
    for group in groups:
        own = {next(members): names[at] for at in group}
        for at, name in zip(group, _united(own).values(), strict=True):
            names[at] = name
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


def _beginning(address: int, lines: Lines) -> tuple[str, int]:
    scopes = lines.scopes(address)
    return (scopes[0].file, scopes[0].line) if scopes and scopes[0].file and scopes[0].line else ("", 0)
