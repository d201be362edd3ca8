"""A symbol's name as its programmer wrote it."""

import re

import pycxxfilt

_COPY = re.compile(r"(\.(cold|part|isra|constprop|lto_priv|localalias|llvm|specialized|__part|__uniq)\d*|\.\d+)+$")
_COLD = re.compile(r"\.(cold(\.|\d|$)|__part\.)")
_RUST_HASH = re.compile(r"17h[0-9a-f]{16}E")
_RUST_ESCAPES = {"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}
_LLVM_HASH = re.compile(r"\.llvm\.[0-9A-F@]*$")
_FORTRAN_MODULE = re.compile(r"__(\w+?)_MOD_(\w+)")


def original(symbol: str) -> str:
    """A symbol without the suffix that a compiler gives to a function's split parts and specialised copies."""
    suffix = _COPY.search(symbol, dot) if (dot := symbol.find(".")) >= 0 else None
    return symbol[: suffix.start()] or symbol if suffix else symbol


def is_cold_part(symbol: str) -> bool:
    return "." in symbol and bool(_COLD.search(symbol))


def is_called_part(symbol: str) -> bool:
    """Whether the symbol is the rest of a function whose first lines were inlined into its callers."""
    return ".part." in symbol


def demangled(symbol: str) -> str:
    start = symbol[:2]
    try:
        if start == "_R":
            return _rust_v0(symbol)
        if start == "_Z":
            is_rust = symbol[-20:-17] == "17h" and symbol[2] == "N" and _RUST_HASH.fullmatch(symbol[-20:])
            return _rust_legacy(symbol) if is_rust else pycxxfilt.demangle(symbol) or symbol
    except (ValueError, OverflowError):
        return symbol
    inside = _FORTRAN_MODULE.fullmatch(symbol) if start == "__" else None
    return f"{inside[1]}::{inside[2]}" if inside else symbol


def _rust_v0(symbol: str) -> str:
    """A suffix stays as it is written, as in Rust's own backtraces. LLVM would put it in parentheses."""
    if "." not in symbol:
        return str(pycxxfilt.rust_demangle(symbol))
    name, dot, suffix = _LLVM_HASH.sub("", symbol).partition(".")
    return f"{pycxxfilt.rust_demangle(name)}{dot}{suffix}"


def _rust_legacy(symbol: str) -> str:
    """Rust's older mangling is that of C++, with a hash as the last name, and escapes such as $LT$ and $u20$."""
    path = f"::{pycxxfilt.itanium_demangle(symbol)}".rpartition("::")[0]
    pieces = path.replace("::_$", "::$").replace("..", "::")[2:].split("$")
    pieces[1::2] = [_RUST_ESCAPES.get(code) or chr(int(code[1:], 16)) for code in pieces[1::2]]
    name = "".join(pieces)
    return name if name and name.isprintable() else symbol
