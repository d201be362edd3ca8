"""CPython as a runtime: its versions, its command line, and its functions' names, origin and text."""

import inspect
import os
import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import decode_source
from itertools import pairwise
from typing import TYPE_CHECKING

from pex.abi.store import CodeEntry, JobEntry, JobRemark
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.python.language import PYTHON, VERSIONS
from pex.runtimes.runtime import Function, ManagedRuntime

if TYPE_CHECKING:
    from pex.process.attach.memory import Memory
    from pex.runtimes.trials import Trials

_COMMAND = re.compile(r"(python|pypy)[\d.]*[dt]?")
_FLAGS = re.compile(r"-[^-cmWX]*(?:(?P<option>[cmWX])(?P<value>.*))?", re.DOTALL)
_INSTALLED = r"^<frozen |/lib(64)?/python\d[\d.]*t?/|/(site|dist)-packages/"
_INTERPRETER = r"libpython|python[\d.]*t?d?$"
_MAIN = ("__main__", "__mp_main__")


class Python(ManagedRuntime):
    language = PYTHON
    remarks = (
        (JobRemark.UNKNOWN_PYTHON, f"runs a Python other than {PYTHON.supported}, and is sampled as native code."),
    )

    def describe(self, entry: CodeEntry, texts: list[str], job: JobEntry, holder: int) -> Function:
        file, module, name = texts[:3]
        program, module = _program_and_module(file, module, bytes(job.command).split(b"\0"))
        symbol = Symbol(SymbolKind.PYTHON, program, module, name, file, max(0, entry.line))
        return Function(symbol, self.is_system_function(symbol))

    def is_system_function(self, symbol: Symbol) -> bool:
        # As Python starts, `site` executes the import lines of installed .pth files as strings, with its own globals.
        is_pth_line = (symbol.module, symbol.file) == ("site", "<string>")
        return is_pth_line or bool(re.search(_INSTALLED, symbol.file or ""))

    def is_system_image(self, path: str) -> bool:
        name = os.path.basename(path)
        return bool(re.match(_INTERPRETER, name) or (re.search(_INSTALLED, path) and re.search(r"\.so($|\.)", name)))

    def is_engine(self, program: str) -> bool:
        return bool(_COMMAND.fullmatch(program))

    def script(self, arguments: Sequence[str]) -> str:
        rest = iter(arguments)
        for argument in rest:
            if argument == "-":
                return ""
            if argument == "--check-hash-based-pycs":
                next(rest, "")
            elif not argument.startswith("-"):
                return argument
            elif (flags := _FLAGS.fullmatch(argument)) and flags["option"]:
                value = flags["value"] or next(rest, "")
                if flags["option"] in "cm":
                    return value if flags["option"] == "m" else ""
        return ""

    def refusal(self, memory: "Memory") -> str:
        for loaded in filter(None, [memory.executable(), *memory.objects_named("libpython")]):
            if loaded.symbol("Py_GetVersion") or loaded.symbol("PyPy_GetVersion"):
                number = loaded.symbol("Py_Version")
                if not number or memory.unpack("2xBB", number)[::-1] not in VERSIONS:
                    return f"runs an unsupported Python ({loaded.name}): pex attaches to {PYTHON.supported}."
        return ""

    def trials(self) -> "Trials":
        from pex.runtimes.python.trials import PythonTrials  # Only `pex doctor` needs it.

        return PythonTrials()

    def as_utf8(self, source: bytes) -> bytes:
        with suppress(SyntaxError, ValueError, LookupError):
            return decode_source(source).encode()
        return source

    def bounds(self, text: list[str], symbol: Symbol, first: int, last: int) -> tuple[int, int]:
        """`first` is the line of the procedure's `def`, `class` or first decorator."""
        if symbol.procedure.endswith(">"):  # A lambda or a comprehension has no block.
            return (1, len(text)) if self.is_module_body(symbol) else (first, last)
        # From 3.12 the tokenizer refuses the surrogates that stand for undecodable bytes.
        lines = [line.encode(errors="replace").decode() + "\n" for line in text[first - 1 :]]
        with suppress(SyntaxError, tokenize.TokenError, IndexError):
            last = max(last, first + len(inspect.getblock(lines)) - 1)
        return first, last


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
