"""The Python in pex/abi has the constants of its headers, and lays each structure out as the C compiler does."""

import ctypes
import enum
import importlib
import re
import subprocess

import pytest

from pex.abi import area, pool
from pex.abi.libraries import PACKAGE
from pex.model.events.kinds import EventKind
from pex.model.symbol import SymbolKind
from tests.runtimes.native.toolchain import need


@pytest.mark.parametrize("header", sorted((PACKAGE / "abi").glob("*.h")), ids=lambda header: header.name)
def test_the_compiler_agrees_on_constants_sizes_and_offsets(header):
    module, claims = importlib.import_module(f"pex.abi.{header.stem}"), []
    for tag, name in re.findall(r"^(struct|union) (\w+) \{", header.read_text(), re.MULTILINE):
        structure = getattr(module, name.title().replace("_", ""))
        claims.append(f"sizeof({tag} {name}) == {ctypes.sizeof(structure)}")
        claims += [
            f"__builtin_offsetof({tag} {name}, {field}) == {getattr(structure, field).offset}"
            for field, _ in structure._fields_
        ]
    members = [member for each in vars(module).values() if isinstance(each, enum.EnumType) for member in each]
    constants = {member.name: member for member in members} | vars(module)
    claims += [f"{name} == {value:d}" for name, value in constants.items() if isinstance(value, int)]
    source = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = [need("cc"), "-fsyntax-only", "-I", PACKAGE, "-include", header, "-xc", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_agent_numbers_events_and_procedures_as_the_model_does():
    assert {kind.name: int(kind) for kind in pool.EventKind} == {f"EVENT_{kind.name}": int(kind) for kind in EventKind}
    assert all(SymbolKind[kind.name.removesuffix("_PROCEDURE")] == kind for kind in area.ProcedureKind)
