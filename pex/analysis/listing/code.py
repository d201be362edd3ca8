"""The code that a row names: a procedure, or all those of a class, module or program."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pex.analysis.listing.rows import Field, Fields
from pex.analysis.naming.classes import class_and_module
from pex.analysis.query.patterns import no_match, select
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import Column, Mask
from pex.model.symbol import FOLDED_PATHS, Symbol, SymbolKind
from pex.runtimes.languages import is_import_frame

_KINDS = {kind: kind.name.lower() for kind in SymbolKind}
_GROUPS = {kind for kind in SymbolKind if kind.is_group}
_PLACEHOLDERS = (SymbolKind.OTHER, SymbolKind.MISSED, SymbolKind.UNKNOWN)


class Code(NamedTuple):
    kind: str | None = None
    program: str | None = None
    module: str | None = None
    procedure: str | None = None
    file: str | None = None
    line: int | None = None


FIXED_CODES = (
    Code(),
    Code("machinery", procedure="(import machinery)"),
    Code("folded", procedure=FOLDED_PATHS.procedure),
)
NO_CODE, IMPORT_FRAMES, FOLDED = range(len(FIXED_CODES))


@dataclass(frozen=True)
class Codes:
    level: str
    entries: list[Code]
    of_symbol: Column
    selected: Mask
    """For each symbol, whether --match or --forbid selects it."""
    import_frames: Mask
    """For each symbol, whether it is an import frame that is to be folded."""
    warnings: list[str]

    @classmethod
    def of(cls, collection: Collection, query: Query) -> "Codes":
        level, symbols, patterns = query.level or "procedure", collection.symbols, query.match or query.forbid
        numbers = {code: number for number, code in enumerate(FIXED_CODES)}
        of_symbol = np.array([numbers.setdefault(_code(symbol, level), len(numbers)) for symbol in symbols], np.int64)
        entries = list(numbers)
        if level == "module":
            _add_files(entries, of_symbol, symbols)
        selected = select(symbols, patterns, "procedure" if query.forbid else level)
        import_frames = np.zeros(len(symbols), bool)
        if query.folds and level == "procedure":
            import_frames = np.array([is_import_frame(symbol) for symbol in symbols], bool)
            if patterns:
                import_frames &= ~selected
        warnings = [no_match(symbols, patterns, level)] if query.match and not selected.any() else []
        return cls(level, entries, of_symbol, selected, import_frames, warnings)

    def fields(self, index: Column) -> Fields:
        columns = dict(zip(Code._fields, zip(*self.entries, strict=True), strict=True))
        return {name: Field(index, lookup=columns[name]) for name in (*Code._fields[1:], "kind")}


def caller_fields(named: Fields) -> Fields:
    """The columns of callers, from those that name any code."""
    parts = (named[name].lookup or () for name in ("procedure", "module", "program"))
    names = [procedure or module or program for procedure, module, program in zip(*parts, strict=True)]
    return {
        "caller": Field(named["kind"].values, lookup=names),
        **{f"caller_{name}": named[name] for name in ("program", "module", "file", "line", "kind")},
    }


def _code(symbol: Symbol, level: str) -> Code:
    if symbol.kind is SymbolKind.FOLDED:
        return FIXED_CODES[FOLDED]
    if symbol.kind in _PLACEHOLDERS and not symbol.program:
        return Code(_KINDS[symbol.kind], procedure=symbol.procedure or None)
    if symbol.kind in _GROUPS:
        return Code(_KINDS[symbol.kind], module=symbol.module or None, procedure=symbol.procedure)
    if level == "procedure":
        return Code(_KINDS[symbol.kind], symbol.program, symbol.module, symbol.procedure, symbol.file, symbol.line)
    if level == "class":
        name, module = class_and_module(symbol)
        return Code(level, symbol.program, module, name)
    return Code(level, symbol.program, symbol.module if level == "module" else None)


def _add_files(modules: list[Code], of_symbol: Column, symbols: list[Symbol]) -> None:
    """Gives a file to each module whose procedures agree on one."""
    files: dict[int, set[str]] = {}
    for number, symbol in zip(of_symbol.tolist(), symbols, strict=True):
        if symbol.file:
            files.setdefault(number, set()).add(symbol.file)
    for number, found in files.items():
        if len(found) == 1:
            modules[number] = modules[number]._replace(file=found.pop())
