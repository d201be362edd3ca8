"""Which procedures the patterns of --match and --forbid select."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from pex.analysis.naming.classes import class_and_module
from pex.model.columns import Mask
from pex.model.patterns import matches
from pex.model.symbol import Symbol
from pex.runtimes.languages import language_of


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
    language = language_of(symbol.kind)
    yield from language.other_names(symbol)
    if "." in pattern:
        yield from language.dotted_names(symbol)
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
