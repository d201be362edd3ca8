"""Holding a module's ctypes structures, enums and constants against the C header that declares the same."""

import ctypes
import re
import subprocess
from enum import IntEnum, IntFlag
from pathlib import Path

import pex
from tests.runtimes.native.toolchain import need

PACKAGE = Path(pex.__file__).parent
_TYPES = {"uint8_t": ctypes.c_uint8, "int32_t": ctypes.c_int32, "uint32_t": ctypes.c_uint32}
_TYPES |= {"int64_t": ctypes.c_int64, "uint64_t": ctypes.c_uint64, "double": ctypes.c_double}


def assert_same_layout(module, header, *, elsewhere=(), only_in_c=()):
    """`elsewhere` has the values of the header's constants that Python declares in other modules."""
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    structures = {_c_name(structure): structure for structure in _declared(module, ctypes.Structure)}
    assert set(re.findall(r"^struct (\w+) \{", text, re.MULTILINE)) == structures.keys()

    values = {name: value for name, value in vars(module).items() if type(value) is int and name in text}
    values |= {member.name: member for kind in _declared(module, (IntEnum, IntFlag)) for member in kind}
    values |= dict(elsewhere)
    assert set(re.findall(r"\b[A-Z][A-Z_]+\b", text)) <= {*values, *only_in_c}

    for name, structure in structures.items():
        values |= _measures(f"struct {name}", structure)
    source = "".join(f'_Static_assert({each} == {value:d}, "{each}");\n' for each, value in values.items())
    command = [need("cc"), "-fsyntax-only", "-D_GNU_SOURCE", f"-I{PACKAGE}", "-include", header, "-xc", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def _declared(module, base):
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)]
    return [value for value in classes if value.__module__ == module.__name__]


def _c_name(structure):
    return re.sub(r"(?<=.)([A-Z])", r"_\1", structure.__name__).lower()


def _measures(name, structure):
    """C expressions, each with the value that Python takes it to have."""
    found = {f"sizeof({name})": ctypes.sizeof(structure)}
    for field, kind in structure._fields_:
        member = f"(({name} *)0)->{field}"
        found[f"__builtin_offsetof({name}, {field})"] = getattr(structure, field).offset
        found[f"sizeof({member})"] = ctypes.sizeof(kind)
        for c_type, python_type in _TYPES.items():
            found[f"__builtin_types_compatible_p(__typeof__({member}), {c_type})"] = kind is python_type
    return found
