"""What C and Python each declare for themselves has to agree."""

import ctypes
import re
import subprocess
from enum import IntEnum, IntFlag
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pex.agent
from pex.collector import layout
from pex.collector.sampling import layout as store_layout
from pex.collector.tracing import layout as pool_layout
from pex.model.event_kinds import EventKind
from pex.model.patterns import matches
from pex.model.symbol import SymbolKind

AGENT = Path(pex.agent.__file__).parent
HEADERS = {layout: AGENT / "layout.h", store_layout: AGENT.with_name("sampler") / "store_layout.h"}
HEADERS |= {pool_layout: AGENT / "trace" / "pool_layout.h"}
KINDS = {"int32_t": ctypes.c_int32, "uint32_t": ctypes.c_uint32, "int64_t": ctypes.c_int64}
KINDS |= {"uint64_t": ctypes.c_uint64, "double": ctypes.c_double}


each_layout = pytest.mark.parametrize("module", HEADERS, ids=["agent", "sampler", "pool"])


def header_of(module):
    return re.sub(r"/\*.*?\*/", "", HEADERS[module].read_text(), flags=re.DOTALL)


def declared(module, base):
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)]
    return [value for value in classes if value.__module__ == module.__name__]


def c_name(structure):
    return re.sub(r"(?<=.)([A-Z])", r"_\1", structure.__name__).lower()


def python_view(module):
    """C expressions, each with the value that Python takes it to have."""
    view = {name: value for name, value in vars(module).items() if type(value) is int and name in header_of(module)}
    view |= {member.name: member.value for kind in declared(module, (IntEnum, IntFlag)) for member in kind}
    if module is layout:
        view |= {"REGION_COUNT": len(layout.RegionKind)}
        view |= {"PYTHON_PROCEDURE": SymbolKind.PYTHON, "BUILTIN_PROCEDURE": SymbolKind.BUILTIN}
        view |= {"NATIVE_PROCEDURE": SymbolKind.NATIVE}
    if module is pool_layout:
        view |= {f"EVENT_{kind.name}": kind.value for kind in EventKind}
    for structure in declared(module, ctypes.Structure):
        name = f"struct {c_name(structure)}"
        view[f"sizeof({name})"] = ctypes.sizeof(structure)
        for field, kind in structure._fields_:
            member = f"(({name} *)0)->{field}"
            view[f"offsetof({name}, {field})"] = getattr(structure, field).offset
            view[f"sizeof({member})"] = ctypes.sizeof(kind)
            for c_type, python_type in KINDS.items():
                view[f"__builtin_types_compatible_p(__typeof__({member}), {c_type})"] = kind is python_type
    return view


@each_layout
def test_sizes_offsets_types_and_constants(module, compile_c, tmp_path):
    view = python_view(module)
    lines = "".join(f'printf("%ld\\n", (long)({expression}));\n' for expression in view)
    source = tmp_path / "layout.c"
    source.write_text(f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}")
    printed = subprocess.check_output([compile_c("layout", f"-I{AGENT}", "-include", HEADERS[module], source)])
    assert dict(zip(view, map(int, printed.split()), strict=True)) == view


@each_layout
def test_python_declares_all_that_the_header_does(module):
    header = header_of(module)
    assert set(re.findall(r"^struct (\w+) \{", header, re.MULTILINE)) == set(
        map(c_name, declared(module, ctypes.Structure))
    )
    assert set(re.findall(r"\b[A-Z][A-Z_]+\b", header)) - python_view(module).keys() <= {"FIRST_PROCEDURE"}


@pytest.mark.parametrize("alphabet", ["ab*?", "aAzZ@[]!-\\.\néÉЖ😀*?"], ids=["dense", "odd"])
def test_patterns_match_alike(compile_c, alphabet):
    library = compile_c("glob.so", "-shared", "-fPIC", f"-I{AGENT}", AGENT / "core" / "glob.c")
    glob_matches = ctypes.CDLL(library).glob_matches
    glob_matches.argtypes, glob_matches.restype = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t], ctypes.c_bool

    @settings(max_examples=500)
    @given(st.text(alphabet, max_size=7), st.data())
    def check(name, data):
        """Each character gives way to a near miss or a near hit: a pattern drawn blindly would seldom match."""
        choices = [st.sampled_from([letter, letter.swapcase(), "?", "*", "*" + letter, ""]) for letter in name]
        pattern = "".join(data.draw(st.tuples(*choices, st.text(alphabet, max_size=1))))
        assert glob_matches(pattern.encode(), name.encode(), len(name.encode())) == matches(pattern, name)

    check()
