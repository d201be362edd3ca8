"""CPython as a runtime: naming its functions, and telling the program's own from those that were installed."""

import os
import re
from itertools import pairwise
from typing import TYPE_CHECKING

from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.runtime import Function, Runtime

if TYPE_CHECKING:
    from pex.recorder.store import Store, StoredCode

_INSTALLED = r"^<frozen |/lib(64)?/python\d[\d.]*t?/|/(site|dist)-packages/"
_INTERPRETER = r"libpython|python[\d.]*t?d?$"
_MAIN = ("__main__", "__mp_main__")


class Python(Runtime):
    def describe(self, code: "StoredCode", store: "Store") -> Function:
        file, module, name = code.texts[:3]
        program, module = _program_and_module(file, module, bytes(store.jobs[code.entry.job].command).split(b"\0"))
        symbol = Symbol(SymbolKind.PYTHON, program, module, name, file, max(0, code.entry.line))
        # As Python starts, `site` executes the import lines of installed .pth files as strings, with its own globals.
        is_pth_line = (module, file) == ("site", "<string>")
        return Function(symbol, is_system=is_pth_line or bool(re.search(_INSTALLED, file)))

    def is_system_image(self, path: str) -> bool:
        name = os.path.basename(path)
        return bool(re.match(_INTERPRETER, name) or (re.search(_INSTALLED, path) and re.search(r"\.so($|\.)", name)))


def _program_and_module(file: str, module: str, arguments: list[bytes]) -> tuple[str, str]:
    """The same names as `agent/names.c` gives to counted calls."""
    if file.startswith("<frozen "):
        module = file.removeprefix("<frozen ").removesuffix(">")
    elif module in _MAIN:
        run = [os.fsdecode(word) for option, word in pairwise(arguments) if option == b"-m"]
        names = [name for word in run[:1] for name in (word, f"{word}.__main__")]
        module = next((name for name in names if file.endswith(f"/{name.replace('.', '/')}.py")), module)
    module = module or os.path.basename(file)
    return (os.path.basename(file), _MAIN[0]) if module in _MAIN else (module.partition(".")[0], module)
