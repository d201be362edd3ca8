"""Plain rows in each format."""

import csv
import json

import pytest

from pex.render.formats.plain import PLAIN_FORMATS, Table
from pex.render.page import Page

ROWS = [("日本", -3, None), ("a|b\x1b", 1200, b"\x01"), ("x", 0.5, float("inf"))]


def written(name, rows=ROWS, columns=("name", "count", "other"), **more):
    return "".join(PLAIN_FORMATS[name](Table(columns, iter(rows), **more), Page()))


def test_a_table_is_aligned_and_names_stay_text():
    assert written("table", heading=["Title"], warnings=["Cut."], notes=["End."]).split("\n") == [
        *("Title", "! Cut.", ""),
        "name     count  other",
        "日本        -3  -",
        "a|b\\x1b   1200  01",
        "x          0.5  inf",
        *("", "End.", ""),
    ]


def test_markdown_keeps_its_cells_apart():
    lines = written("markdown").splitlines()
    assert lines[1] == "|:--|--:|:--|"
    assert lines[3].startswith(r"| a\|b\\x1b |")


def test_json_is_strict():
    data = json.loads(written("json", about={"file": "x"}, warnings=["Cut."]), parse_constant=pytest.fail)
    assert (data["file"], data["warnings"]) == ("x", ["Cut."])
    assert [row["other"] for row in data["rows"]] == [None, "01", "inf"]
    assert json.loads(written("json", []))["rows"] == []


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "\t=1", "\r=1", "＝1", "a;=1", 'a;"=1";b'])
def test_no_csv_cell_starts_a_formula(name, delimiter):
    lines = written("csv", [(name, -3)], columns=(name, "count")).splitlines()
    cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row if cell != "-3"]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@＝"))]
    assert lines[1].endswith(",-3")
