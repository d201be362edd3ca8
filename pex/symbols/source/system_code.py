"""Telling code of the system, or of a language's library, that was compiled into an application."""

import re

_PATH = re.compile(
    r"/usr/(local/)?include/|/usr/lib(64)?/|/rustc/|/rust/deps/"
    r"|.*/(include/c\+\+|lib/gcc|lib/clang|sysroot/usr/include|\.cargo/registry|lib/rustlib)/"
)
_NAME = re.compile(r"_Z(N?K?S[tabsiod]|NK?9__gnu_cxx|N(3std|4core|5alloc))|_R.*?C(s\w+?_)?(3std|4core|5alloc)")
_START_UP = ("_start", "_init", "_fini", "frame_dummy", "__do_global_dtors_aux", "register_tm_clones")


def is_system_file(path: str) -> bool:
    return bool(_PATH.match(path))


def is_system_code(symbol: str, file: str) -> bool:
    """Judges a function by its source file, or without one by its namespace."""
    return is_system_file(file) if file else symbol in _START_UP or bool(_NAME.match(symbol))
