"""Which procedures the patterns of --match and --forbid select."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from pex.analysis.naming.classes import class_and_module
from pex.analysis.naming.native_names import other_names
from pex.model.columns import Mask
from pex.model.patterns import matches
from pex.model.symbol import Symbol, SymbolKind


def select(symbols: Sequence[Symbol], patterns: Sequence[str], level: str) -> Mask:
    """For each symbol, whether a pattern matches it. With no pattern, all are selected."""
    if not patterns:
        return np.ones(len(symbols), bool)
    return np.array([any(_fits(pattern, symbol, level) for pattern in patterns) for symbol in symbols], bool)


def _fits(pattern: str, symbol: Symbol, level: str) -> bool:
    return any(matches(pattern, name) for name in _names(pattern, symbol, level))


def _names(pattern: str, symbol: Symbol, level: str) -> Iterator[str]:
    """A pattern reaches modules and files only if it looks like one, so `pay*` is not all of payroll.py."""
    if level == "class":
        yield class_and_module(symbol)[0]
        return
    if level != "procedure":
        yield symbol.program if level == "program" else symbol.module
        return
    yield symbol.procedure
    is_native = symbol.kind is SymbolKind.NATIVE
    yield from other_names(symbol) if is_native else [symbol.procedure.rpartition(".")[2]]
    if "." in pattern:
        if is_native:
            yield symbol.program
        yield symbol.module
        yield f"{symbol.module}.{symbol.procedure}"
        if symbol.kind is SymbolKind.BUILTIN:  # People know posix.system as os.system, and _pickle as pickle.
            yield f"{'os' if symbol.module == 'posix' else symbol.module.lstrip('_')}.{symbol.procedure}"
    if "/" in pattern and symbol.file:
        yield symbol.file


def no_match(symbols: Sequence[Symbol], patterns: Sequence[str], level: str) -> str:
    """Says that nothing was selected, and offers a wider pattern if one would select something."""
    message = f"No {level} matches {' or '.join(patterns)}."
    for pattern in patterns:
        for wider in (f"{pattern}.*", f"*{pattern.strip('*')}*"):
            if select(symbols, [wider], level).any():
                return f"{message} A pattern has to fit the whole name: try {shlex.quote(wider)}."
    return message
