"""Outside its folder, CPython is known only through the tables of runtimes."""

import ast
import re

from pex.abi.libraries import PACKAGE
from pex.analysis.query.query import Query
from pex.analysis.reports import flat_rows
from pex.model.symbol import Symbol, SymbolKind
from pex.render.terminal.labels import label
from pex.runtimes import languages
from pex.runtimes.language import Language
from tests.analysis.build import call, collection

# ctypes.PyDLL and pydantic's validate_python are about the Python that runs pex.
_MARK = re.compile(
    r"(?<!validate_)(?i:python|pypy)|\b_?Py(?!DLL)[A-Z_]|\bGIL\b|<(module|locals|lambda|genexpr|\w+comp)>|<frozen"
    r"|__(main|init)__\W?\.py|['\"]__main__|\.py['\"$]|_bootstrap|zipimport|runpy|site-packages|['\"]posix['\"]"
)
_TABLES = {
    *(f"runtimes/{name}" for name in ("agent.c", "recorder.c", "table.py", "languages.py")),
    *(f"abi/{name}.{suffix}" for name in ("area", "store") for suffix in ("h", "py")),
    "model/symbol.py",
}
_ALLOWED = {
    "cli/launcher.c": "It starts pex's own Python.",
    "process/launcher.py": "It undoes what pex's own Python did to signals.",
    "model/credentials/finding.py": "It knows the options of many commands, of which most are no runtime of pex's.",
    "model/metrics.py": "The GIL is one of the stored causes of waiting.",
    "render/exports/table.py": "It says how to open a pstats file.",
    "symbols/patching/hooks.py": "It lists PyPy among the runtimes whose native code must not be hooked.",
}


def without_comments(path):
    if path.suffix != ".py":
        return re.sub(r"/\*.*?\*/|(?<!\S)//[^\n]*", "", path.read_text(), flags=re.DOTALL)
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("")
    return ast.unparse(tree)


def test_no_other_file_knows_cpython():
    sources = {str(path.relative_to(PACKAGE)): path for path in PACKAGE.rglob("*")}
    naming = {
        name
        for name, path in sources.items()
        if path.suffix in (".py", ".c", ".h", ".js") and not name.startswith(("runtimes/python/", *_ALLOWED))
        if _MARK.search(path.read_text()) and _MARK.search(without_comments(path))
    }
    assert naming == _TABLES


def test_only_the_walker_follows_frames():
    walking = re.compile(r"PyFrame_GetBack|PyThreadState_GetFrame|_current_frames|f_back")
    assert [path.name for path in PACKAGE.rglob("*.[ch]") if walking.search(path.read_text())] == []


def test_reports_take_a_runtimes_names_from_its_language(monkeypatch):
    class Other(Language):
        def short_name(self, procedure):
            return procedure.rpartition("/")[2]

        def class_of(self, procedure):
            return procedure.partition("#")[0]

        def other_names(self, symbol):
            return [symbol.procedure.partition("#")[2]]

    monkeypatch.setattr(languages, "_BY_KIND", dict.fromkeys((SymbolKind.PYTHON, "python"), Other()))
    post, total = (Symbol(SymbolKind.PYTHON, "pay", "pay", f"pay/Ledger#{name}") for name in ("post", "total"))
    made = collection(call(post, call(total, cpu=1), cpu=2))
    assert [(row["procedure"], row["calls"]) for row in flat_rows(made, Query(by=("class",)))] == [("pay/Ledger", 2)]
    assert [label(row, "procedure").name for row in flat_rows(made, Query(match=("total",)))] == ["Ledger#total"]
