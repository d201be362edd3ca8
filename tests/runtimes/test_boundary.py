"""The code that collects knows CPython only through the table of runtimes."""

import ast
import re

import pytest

from pex.abi.libraries import PACKAGE

# ctypes.PyDLL is about the Python that runs pex.
_MARK = re.compile(r"(?i:python|pypy)|\b_?Py(?!DLL)[A-Z_]")
_ALLOWED = {"runner/launch.py": "It undoes what pex's own Python did to signals, and suggests a command for a script."}


def without_comments(path):
    if path.suffix != ".py":
        return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("")
    return ast.unparse(tree)


@pytest.mark.parametrize("folder", ["agent", "arch", "collectors", "process", "recorder", "runner", "session"])
def test_no_other_folder_names_cpython(folder):
    sources = [path for path in (PACKAGE / folder).rglob("*") if path.suffix in (".py", ".c", ".h")]
    naming = [path for path in sources if _MARK.search(path.read_text()) and _MARK.search(without_comments(path))]
    assert sources
    assert {str(path.relative_to(PACKAGE)) for path in naming} <= _ALLOWED.keys()
