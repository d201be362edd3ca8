"""What the views of time draw of a hand-built trace, and where the keys go."""

import pytest

from pex.analysis.query.query import Query
from pex.render.viewer.content import content_of
from pex.render.viewer.document import document
from tests.analysis.build import MS, call
from tests.analysis.traces import event, traced

LEVELS = [(x, y) for x in range(110, 1400, 40) for y in (59, 77)]
COLUMNS = [(x, 300) for x in range(110, 600, 60)]


@pytest.fixture
def page(tmp_path):
    def write(**query):
        made = traced(
            event("call", "main"),
            event("call", "main load"),
            *[event("read", "main load", "/data/rates", bytes=1)] * 3,
            event("return", "main load", took=4),
            event("call", "main save"),
            event("return", "main save", took=1),
            event("return", "main", took=8),
            roots=[call("main", call("load", cpu=4), call("save", cpu=1), cpu=3)],
        )
        (tmp_path / "page.html").write_bytes(document(content_of(made, Query(**query))))
        return tmp_path / "page.html"

    return write


def test_calls_lie_where_they_happened(page, opened):
    viewer = opened(page(), "timeline")
    assert viewer.tips(LEVELS) == {
        "main": "8.00 ms from 1.000000 ms",
        "load": "4.00 ms from 2.000000 ms",
        "save": "1.00 ms from 7.000000 ms",
    }
    times = {name: tip.partition(" in ")[0] for name, tip in viewer.show("density").tips(COLUMNS).items()}
    assert times == {"load": "4.00 ms", "main": "3.00 ms", "save": "1.00 ms"}

    viewer.show("nesting").row("load").click()
    viewer.press("Enter")
    viewer.press("+")
    assert "(4.00 ms)" in viewer.window
    viewer.search("save")
    viewer.press("Enter")
    viewer.search("rates")
    viewer.press("Shift+Enter")
    assert viewer.selection == "load"


def test_calls_that_began_before_the_page_are_drawn_from_its_start(page, opened):
    viewer = opened(page(since_ns=4 * MS), "timeline")
    assert viewer.tips(LEVELS)["load"].startswith("2.00 ms from 4.000000 ms (a part")
    assert viewer.show("density").tips(COLUMNS)["load"].startswith("2.00 ms in")
