"""What a person reads about a profile."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from pex.model.samples.code import SourceFile
from pex.render.terminal.table import short_report
from pex.render.text import cells
from tests.analysis.profiles import profiled
from tests.render.pages import written

QUERIES = [
    {},
    {"view": "tree", "by": ("instruction",), "top": 4},
    {"view": "tree", "by": ("thread", "statement")},
    {"by": ("module",), "top": 1},
    {"by": ("job",)},
    {"by": ("instruction",), "sort": "wait"},
    {"by": ("statement",), "charge_back": True},
    {"ranges": ("2000-2fff",)},
    {"ranges": ("2000-2fff",), "view": "tree"},
    {"source": True},
    {"type": "svc", "by": ("statement",), "top": 1},
    {"type": "task"},
]


def test_the_manual_shows_real_tables():
    page = (Path(__file__).parents[3] / "docs" / "sampling.md").read_text()
    blocks = re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL)
    flat, *others = [text for language, text in blocks if not language]
    assert written(profiled(), view="flat").startswith(flat)
    queries = [{"by": ("statement",), "charge_back": True}]
    for example, query in zip(others, queries, strict=True):
        assert example in written(profiled(whole_stacks=False), **query)


@pytest.mark.parametrize("whole_stacks", [True, False])
@pytest.mark.parametrize("samples", [None, {}, {"f": (0, 3)}, {"miss": 3}], ids=["usual", "none", "waits", "misses"])
def test_every_report_is_written_in_every_format_and_fits(samples, whole_stacks):
    made = profiled(samples, whole_stacks=whole_stacks, svc={("main:2", "read"): 2, ("miss", "write"): 1})
    for query in QUERIES:
        assert max(map(cells, written(made, width=80, **query).splitlines())) <= 80, query
        assert written(made, "markdown", **query).startswith("### RUN")
        count = len(json.loads(written(made, "json", **query))["rows"])
        assert len(written(made, "csv", **query).splitlines()) == count + 1


@pytest.mark.parametrize("whole_stacks", [True, False])
@pytest.mark.parametrize("view", ["flat", "tree"])
def test_neither_waiting_nor_computing_hides_the_other(view, whole_stacks):
    busy = {f"main busy{n}": 50 for n in range(60)}
    made = profiled(busy | {"main idle": (0, 9000)}, whole_stacks=whole_stacks)
    assert re.search(r"░+ .* 9,000 .* idle", written(made, view=view))
    idle = {f"main idle{n}": (0, 50) for n in range(60)}
    made = profiled(idle | {"main busy": 900}, whole_stacks=whole_stacks)
    assert " busy" in written(made, view=view, sort="wait")


@pytest.mark.parametrize("query", [{"source": True}, {"by": ("statement",)}])
def test_source_stays_text(query):
    made = profiled()
    made.profile.sources[0].lines[12] = "=1|<b>\x1b[2J\udcff"
    assert r"=1|<b>\x1b[2J\xff" in written(made, **query)
    assert r"=1\|&lt;b&gt;\\x1b\[2J\\xff" in written(made, "markdown", **query)
    assert r",'=1|<b>\x1b[2J\xff," in written(made, "csv", **query)


def test_a_printed_listing_wraps_a_long_line_and_keeps_indentation():
    made = profiled()
    made.profile.sources[0].lines[12] = "\t" + "я" * 200
    printed = written(made, for_print=True, source=True)
    assert printed.count("я") == 200 > written(made, source=True).count("я")
    assert "  12      яя" in printed and "  13      return sum;" in printed
    assert max(map(cells, printed.splitlines())) == 120


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_a_listed_line_of_another_file_has_its_name(form):
    made = profiled()
    made.profile.sources.append(SourceFile("/src/calc.cpy", lines={2: "ADD 1 TO T"}))
    made.profile.locations = [
        replace(each, source=2, line=2) if each.line == 13 else each for each in made.profile.locations
    ]
    printed = written(made, form, source=True)
    assert re.search(r"calc\.cpy:2\W+ADD 1 TO T", printed) and "tax.c:12" not in printed


def test_a_program_profile_lists_a_procedure_whose_time_is_in_system_code():
    made = profiled({"rate:12": 10, "main:3 qsort": 990}, whole_stacks=False)
    assert re.search(r"in system.* 990 +3 +qsort\(a, n", written(made, source=True), re.DOTALL)


def test_the_short_report_ends_with_the_hottest_statements():
    text = short_report(profiled(), 100, False)
    assert re.search(r"Call tree.*Hottest statements.*sum \+= n;.*More: pex report RUN --source", text, re.DOTALL)


def test_reports_go_by_the_samples_and_not_by_the_type():
    assert written(replace(profiled(), type="*TRACE")) == written(profiled())
