"""`pex report` and `pex.open` on a hand-built profile."""

import pytest

import pex as api
from pex.records.writer import write_collection
from tests.analysis.build import pick
from tests.analysis.profiles import TAX, profiled


@pytest.fixture(autouse=True)
def profile(pex):
    made = profiled(command="./pay " + "argument " * 30 + "last")
    made.profile.sources[0].lines.clear()
    write_collection(made, pex.cwd / "pay.pex", replace=False)


def test_the_api_has_the_rows_of_the_command(pex):
    opened, report = api.open(pex.cwd / "pay.pex"), pex.report("pay.pex")
    assert (opened.flat(), opened.info) == (report["rows"], report["collection"])
    assert (opened.info["method"], opened.info["misses"]) == ("a timer", 100)
    assert pick(opened.tree()[:2], "depth", "procedure") == [(0, "main"), (1, "rate")]


def test_a_file_does_not_depend_on_the_terminal_and_has_the_whole_header(pex):
    pex("report", "pay.pex", "--by", "statement", "--charge-back", "--output", "out.txt", env={"COLUMNS": "40"})
    text = (pex.cwd / "out.txt").read_text()
    assert "argument last" in text and "charged wait" in text and "qsort(a, n, 4, order);" in text
    assert 100 < max(map(len, text.splitlines())) <= 120


def test_a_source_path_gives_the_missing_text(pex):
    (pex.cwd / "tax.c").write_text("\n" * 9 + "\n".join(TAX.values()))
    report = pex.report("pay.pex", "--by", "statement", "--source-path", ".", "--ignore-mismatch")
    assert report["rows"][0]["source"] == "while (n--) sum += n;"


def test_a_map_is_refused_where_it_cannot_apply_before_it_is_read(pex):
    assert "--map does not apply" in pex("report", "pay.pex", "--type", "task", "--map", "no.map", status=2).stderr
