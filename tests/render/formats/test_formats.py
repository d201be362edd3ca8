"""Every format, on awkward names and deep trees."""

import csv
import io
import json
import re

import pytest

from pex.model.job import Thread
from pex.model.symbol import Symbol, SymbolKind
from pex.render.formats.table import FORMATS
from tests.analysis.build import call, chain, collection, job
from tests.render.pages import written

AWKWARD = "счёт\udcff\ud800\x1b[2J\n\x9b\\"


def named(*names):
    return collection(*(call(Symbol(SymbolKind.PYTHON, "p", "m", name), cpu=1) for name in names))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "query", [{}, {"type": "callers"}, {"type": "task"}, {"by": ("thread",)}, {"by": ("job", "module")}], ids=str
)
def test_awkward_names_are_valid_text_that_steers_no_terminal(name, query):
    code = Symbol(SymbolKind.PYTHON, AWKWARD, AWKWARD, AWKWARD, AWKWARD, 1)
    made = collection(
        call(code, call("f", cpu=1)),
        jobs=[job(name=AWKWARD, user=AWKWARD)],
        threads=[Thread(0, 1, AWKWARD)],
        command=AWKWARD,
        warnings=[AWKWARD],
    )
    text = written(made, name, **query).encode().decode()
    assert "счёт" in text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)


def test_json_keeps_control_characters_and_spells_out_stray_bytes():
    (row,) = json.loads(written(named(AWKWARD), "json"))["rows"]
    assert row["procedure"] == "счёт\\xff\\ud800\x1b[2J\n\x9b\\"


def test_json_describes_the_collection():
    document = json.loads(written(collection(jobs=[], threads=[], warnings=["Nothing ran."]), "json"))
    assert document["warnings"] == ["Nothing ran."]
    assert document["rows"] == []
    expected = {"name": "RUN", "type": "*STATS", "definition": "CALLTREE", "started": "2025-03-04T05:06:07+00:00"}
    expected |= {"elapsed_us": 1_000_000, "overhead_removed_us": None, "lost": 0, "complete": True}
    assert document["collection"].items() >= expected.items()


def test_csv_has_the_rows_of_json():
    made = collection(call("main", call('a,"b"', cpu=1.25)))
    as_json = json.loads(written(made, "json", view="tree"))["rows"]
    as_text = [{name: "" if value is None else str(value) for name, value in row.items()} for row in as_json]
    assert list(csv.DictReader(io.StringIO(written(made, "csv", view="tree")))) == as_text


def test_no_csv_cell_is_a_formula():
    text = written(named("=1+1", "+a", "-a", "@SUM(1)", " =a", "\t=a", "a=b"), "csv", columns=("procedure",))
    assert text.splitlines()[1:] == ["'=1+1", "'+a", "'-a", "'@SUM(1)", "' =a", "\\t=a", "a=b"]


def test_markdown_keeps_names_as_text():
    text = written(named("<b>|*x*`y`[a](http://b)", "__init__", "snake_case"), "markdown", view="flat")
    for cell in (r"&lt;b&gt;\|\*x\*\`y\`\[a\](http\://b)", r"\_\_init\_\_", "snake_case"):
        assert f"| {cell} " in text


@pytest.mark.parametrize("name", FORMATS)
def test_a_tree_5000_deep_is_written_whole(name):
    made = collection(chain([f"f{number}" for number in range(5000)], call("bottom", cpu=1)))
    text = written(made, name, view="tree", unfolded=True)
    assert len(re.findall(r"\bf\d+\b", text)) == 5000
    assert "bottom" in text
    assert max(map(len, text.splitlines())) < 2000
