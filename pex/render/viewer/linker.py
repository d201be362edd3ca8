"""Joins the page's ES modules into one script: a file that is mailed has nowhere to import from.

They use two forms only: `import { a, b } from "./path.js";`, and `export` before a function, class or constant.
"""

import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|class|const) (\w+))", re.MULTILINE)


def linked(folder: Path) -> str:
    sources = {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in sorted(folder.rglob("*.js"))}
    needs = {name: [_resolved(name, path) for _, path in _IMPORT.findall(text)] for name, text in sources.items()}
    modules = (_wrapped(name, sources[name]) for name in TopologicalSorter(needs).static_order())
    return "\n".join(["const modules = {};", *modules])


def _wrapped(name: str, source: str) -> str:
    body = _IMPORT.sub(lambda found: f'const {found[1]} = modules["{_resolved(name, found[2])}"];', source)
    exported = ", ".join(each for _, each in _EXPORT.findall(body))
    body = _EXPORT.sub(r"\1", body)
    return f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();'


def _resolved(importer: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), path))
