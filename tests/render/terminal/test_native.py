"""Native functions, and those that were skipped, in every format."""

import json

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.render.formats.table import FORMATS
from tests.analysis.build import call, collection, coverage, job, native
from tests.render.pages import SCREEN, written

POST = "void pay::books::Ledger<int>::post(int, char const*)"


def names(*symbols, width=120):
    made = collection(*(call(symbol, cpu=50 - place) for place, symbol in enumerate(symbols)))
    titles, *lines = written(made, width=width, view="flat").split("\n\n")[1].splitlines()[-len(symbols) - 1 :]
    return [line[titles.index("procedure") :] for line in lines]


def test_names_are_short_for_people_and_whole_in_data():
    made = collection(call(native(POST), call(native("leaf(int)"), cpu=1)))
    for form in FORMATS:
        for kind in ("stats", "callers"):
            text = written(made, form, type=kind)
            assert ("pay::books::Ledger::post" in text, POST in text) == (
                (True, False) if FORMATS[form].for_people else (False, True)
            )


def test_outer_scopes_give_way_first():
    assert names(native(f"{'outer' * 5}::{'inner' * 5}::Box::shut()"), width=60) == ["…::Box::shut  pay"]


def test_overloads_keep_their_places_on_a_narrow_page():
    overloads = [
        native(f"Accounting::post_entry({kind})", file="/a.cc", line=n) for n, kind in ((3, "int"), (9, "long"))
    ]
    assert [name.split()[-1] for name in names(*overloads, width=48)] == ["a.cc:3", "a.cc:9"]


def test_namesakes_in_one_place_show_how_they_differ():
    assert names(native("Box::put(int)"), native("Box::put(std::string)")) == [
        "Box::put (int)  pay",
        "Box::put (string)  pay",
    ]


def test_a_stripped_function_and_a_load_name_their_object_once():
    assert names(native("xz+0x4a10", "xz"), native("dlopen", "PAYTAX.so")) == ["xz+0x4a10", "dlopen PAYTAX.so"]


@pytest.mark.parametrize(
    ("more", "marked"), [({}, False), ({"intact": False}, True), ({"jobs": [job(ended=False)]}, True)]
)
def test_a_program_that_calls_exit_is_not_unfinished(more, marked):
    assert ("(unfinished)" in written(collection(call(native("main"), cpu=1, unfinished=1), **more))) == marked


def test_time_that_is_spread_thin_gets_a_longer_list():
    made = collection(call(native("main"), *(call(native(f"f{n}"), cpu=1) for n in range(40))))
    assert len(build_report(made, Query(screen=25)).appendix.rows) == 10


@pytest.mark.parametrize("query", [{"view": "flat"}, {"view": "tree"}, {"type": "callers"}, {"forbid": ("f",)}])
def test_every_report_on_calls_counts_what_was_skipped(query):
    made = collection(call(native("main"), cpu=1), **coverage("a", "b"))
    assert "2 of 100 native functions skipped" in written(made, **query)
    described = json.loads(written(made, "json", **query))["collection"]
    assert (described["patchable"], described["skipped"]) == (98, 2)
    assert described["objects"][0] == {
        "program": "pay",
        "path": "/opt/pay",
        "build_id": "ab12",
        "patchable": 97,
        "skipped": 2,
    }


@pytest.mark.parametrize("form", FORMATS)
def test_the_skipped_report(form):
    text = written(collection(**coverage(*(f"tiny{n}" for n in range(40)))), form, type="skipped")
    assert "tiny0" in text and "it is shorter than a jump" in text
    assert ("0x1000" if FORMATS[form].for_people else "4096") in text
    assert (f"{40 - SCREEN} more" if FORMATS[form].for_people else "tiny39") in text


def test_an_empty_skipped_report_says_why():
    assert "No function was skipped." in written(collection(**coverage()), type="skipped")
    assert "No native code was hooked." in written(collection(call("main")), type="skipped")
    assert json.loads(written(collection(), "json", type="skipped"))["rows"] == []
