"""What agent/native/plan.h and symbols/plans/layout.py each declare has to agree."""

import ctypes
import re
import subprocess
from pathlib import Path

import pex.agent
from pex.symbols.plans import layout as plan_layout
from tests.native.toolchain import need

HEADER = Path(pex.agent.__file__).with_name("native") / "plan.h"
STRUCTURES = {
    "plan_header": plan_layout.PlanHeader,
    "plan_hook": plan_layout.PlanHook,
    "plan_site": plan_layout.PlanSite,
    "site_reference": plan_layout.SiteReference,
    "call_site": plan_layout.CallSite,
}
TYPES = {"uint8_t": ctypes.c_uint8, "int32_t": ctypes.c_int32, "uint32_t": ctypes.c_uint32}


def python_view():
    """C expressions, each with the value that Python takes it to have."""
    view = {name: value for name, value in vars(plan_layout).items() if type(value) is int}
    view |= {member.name: member.value for member in [*plan_layout.HookKind, *plan_layout.Refusal]}
    for name, structure in STRUCTURES.items():
        view[f"sizeof(struct {name})"] = ctypes.sizeof(structure)
        for field, kind in structure._fields_:
            member = f"((struct {name} *)0)->{field}"
            view[f"__builtin_offsetof(struct {name}, {field})"] = getattr(structure, field).offset
            view[f"sizeof({member})"] = ctypes.sizeof(kind)
            for c_type, python_type in TYPES.items():
                view[f"__builtin_types_compatible_p(__typeof__({member}), {c_type})"] = int(kind is python_type)
    return view


def test_sizes_offsets_types_and_constants():
    source = "".join(f'_Static_assert({text} == {value}, "{text}");\n' for text, value in python_view().items())
    command = [need("cc"), "-fsyntax-only", "-include", HEADER, "-xc", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_python_declares_all_that_the_header_does():
    header = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.DOTALL)
    assert set(re.findall(r"^struct (\w+) \{", header, re.MULTILINE)) == STRUCTURES.keys()
    assert set(re.findall(r"\b[A-Z][A-Z_]+\b", header)) <= python_view().keys()
