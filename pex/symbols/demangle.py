"""A symbol's name as its programmer wrote it."""

import re
from contextlib import suppress

import pycxxfilt
import pyderust

_COPY = re.compile(
    r"(\.(cold|part|isra|constprop|lto_priv|localalias|llvm|specialized|__part|__uniq)(\.?\d+)*|\.\d+)+$"
)
_COLD = re.compile(r"\.(cold(\.|\d|$)|__part\.)")
_RUST = re.compile(r"_R|_ZN.*17h[0-9a-f]{16}E$")
_FORTRAN_MODULE = re.compile(r"__(\w+?)_MOD_(\w+)")


def original(symbol: str) -> str:
    """Without the suffix that a compiler gives to a function's split parts and specialised copies."""
    return (_COPY.sub("", symbol) or symbol) if "." in symbol else symbol


def is_cold_part(symbol: str) -> bool:
    return "." in symbol and bool(_COLD.search(symbol))


def is_called_part(symbol: str) -> bool:
    """The rest of a function whose first lines were inlined into its callers."""
    return ".part." in symbol


def demangled(symbol: str) -> str:
    if not symbol.startswith("_"):
        return symbol
    with suppress(ValueError):
        if _RUST.match(symbol):
            return pyderust.demangle(symbol, include_hash=False)
        if symbol.startswith("_Z"):
            return pycxxfilt.demangle(symbol) or symbol
    inside = _FORTRAN_MODULE.fullmatch(symbol)
    return f"{inside[1]}::{inside[2]}" if inside else symbol
