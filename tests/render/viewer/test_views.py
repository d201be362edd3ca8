"""Every view opens, and can be worked with the mouse and the keys."""

import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.command import PROGRAMS
from tests.render.viewer.viewer import VIEWS

UNFILLED = {
    "tree": {"source": "PGMPROF", "nesting": "CALLTRACE", "density": "CALLTRACE", "timeline": "CALLTRACE"},
    "flat": dict.fromkeys(["tree", "flame", "graph"], "CALLTREE")
    | {"source": "PGMPROF", "nesting": "CALLTRACE", "density": "CALLTRACE", "timeline": "CALLTRACE"},
    "job": {"nesting": "CALLTRACE", "timeline": "CALLTRACE"},
    "program": {"graph": "ALLJOBPROF", "nesting": "CALLTRACE", "density": "CALLTRACE", "timeline": "CALLTRACE"},
    "trace": {"source": "PGMPROF"},
    "events": {},
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", UNFILLED)
def test_every_view_is_filled_or_names_the_definition_that_would(collected, opened, kind):
    viewer, advice = opened(collected(kind).collection), {}
    assert "shop.py" in viewer.page.locator("header").text_content()
    for number, view in enumerate(VIEWS, 1):
        viewer.press(str(number))
        assert viewer.page.locator("body").get_attribute("data-view") == view
        if cure := re.search(r"pex run (\w+) -- .*shop.py", viewer.view.text_content()):
            advice[view] = cure[1]
        viewer.press("ArrowDown", "ArrowRight", "ArrowRight", "+", "ArrowLeft", "End", "n")
    assert advice == UNFILLED[kind]


def test_tree_expands_collapses_sorts_and_finds(collected, opened):
    viewer = opened(collected("tree").collection, "tree")
    viewer.click("Collapse all")
    assert {row["depth"] for row in viewer.rows()} == {0}
    viewer.row("Thread._bootstrap").locator(".twisty").click()
    assert viewer.cursor["isOpen"] == "true"
    viewer.press("ArrowRight")
    assert viewer.cursor["depth"] == 1
    viewer.press("ArrowLeft", "ArrowLeft")
    assert {row["depth"] for row in viewer.rows()} == {0}

    viewer.click("Hot path")
    assert {"serve", "Ledger.post"} <= set(viewer.names())

    def callees_of_serve():
        depth = next(row["depth"] for row in viewer.rows() if row["NAME"] == "serve") + 1
        return [row["NAME"] for row in viewer.rows() if row["depth"] == depth]

    viewer.click("NAME")
    assert callees_of_serve() == ["Catalogue.price", "Ledger.post", "parcels"]
    viewer.click("NAME")
    assert callees_of_serve() == ["parcels", "Ledger.post", "Catalogue.price"]
    viewer.click("WRITTEN")
    assert callees_of_serve()[0] == "Ledger.post"

    viewer.click("Collapse all")
    viewer.search("DISCOUNT")
    assert (viewer.cursor["NAME"], viewer.cursor["CALLS"], viewer.status) == (
        "Catalogue.discount",
        2400,
        "1 of 1 match",
    )

    viewer.search("")
    viewer.view.get_by_label("Threads apart").check()
    viewer.click("Collapse all")
    viewer.press("Home", "ArrowRight", "ArrowRight", "ArrowLeft")
    assert (viewer.cursor["index"], viewer.cursor["isOpen"], viewer.selection) == (0, "true", "")


def test_statistics_sort_filter_and_lead_to_callees(collected, opened):
    viewer = opened(collected("tree").collection, "statistics")
    viewer.click("CALLS")
    calls = [row["CALLS"] for row in viewer.rows()]
    assert calls == sorted(calls, reverse=True)
    viewer.search("ledger.")
    assert sorted(viewer.names()) == ["Ledger.__init__", "Ledger.post"]
    viewer.row("Ledger.post").click()
    viewer.row("confirm", grid=2).get_by_role("button").click()
    assert (viewer.selection, viewer.names(1)) == ("confirm", ["Ledger.post"])
    viewer.row("Ledger.post", grid=1).get_by_role("button").click()
    viewer.click("Class")
    assert viewer.cursor["NAME"] == "Ledger"


def test_flame_graph_zooms_and_changes_its_metric(collected, opened):
    viewer = opened(collected("tree").collection, "flame")
    viewer.view.get_by_role("combobox").select_option("write_bytes")
    assert viewer.status.startswith("All: 780 B")
    assert viewer.tip_at(700, 12 + 22 * 5 + 10)[0] == "Ledger.post"

    viewer.view.get_by_role("combobox").select_option("calls")
    viewer.search("parcels")
    assert viewer.status.startswith("Matches: 1,500,")
    viewer.press("Enter", "Escape")
    assert viewer.status.startswith("parcels: 1,500,")
    assert [viewer.tip_at(x, 12 + 22 * 5 + 10)[0] for x in (30, 1360)] == ["parcels", "parcels"]
    viewer.canvas.click(position={"x": 700, "y": 20})
    assert viewer.status.startswith("All: ")


def test_tree_and_flame_graph_show_the_heap(collected, opened):
    outcome = collected("heap")
    expected = outcome.rows("--type", "heap", "--tree")
    viewer = opened(outcome.collection, "tree")
    viewer.view.get_by_label("Heap").check()
    roots = [row["ALLOCATED"] for row in viewer.rows(whole=True) if not row["depth"]]
    assert sum(roots) == sum(row["bytes"] for row in expected)

    viewer.show("flame").view.get_by_role("combobox").select_option("allocations")
    assert viewer.status.startswith(f"All: {sum(row['allocations'] for row in expected):,},")


def test_call_graph_is_laid_out_and_pruned(collected, opened):
    viewer = opened(collected("tree").collection, "graph")
    nodes, threshold = viewer.view.locator(".node"), viewer.view.get_by_role("combobox")
    threshold.select_option("20")
    few = nodes.count()
    threshold.select_option("0")
    boxes = nodes.evaluate_all(
        "(all) => all.map((node) => [node.children[1].textContent, node.getBoundingClientRect().toJSON()])"
    )
    assert len(boxes) > few > 0
    for number, (_, a) in enumerate(boxes):
        for _, b in boxes[:number]:
            assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
    box = dict(boxes)
    assert box["serve"]["bottom"] < box["Catalogue.price"]["top"] < box["Catalogue.discount"]["top"]
    own = {row["procedure"]: row["inline_elapsed_us"] for row in collected("tree").flat}
    assert (box["confirm"]["height"] > box["parcels"]["height"]) == (own["confirm"] > own["parcels"])
    assert "2,400" in viewer.view.locator(".edge text").all_text_contents()

    viewer.click("Fit")
    post = nodes.filter(has_text="Ledger.post")
    post.click()
    width = post.bounding_box()["width"]
    viewer.press("+")
    assert post.bounding_box()["width"] > 1.3 * width
    viewer.view.get_by_label("Only around").check()
    assert sorted(nodes.locator(".name").all_text_contents()) == ["Ledger.post", "confirm", "serve"]


def test_selection_thread_and_window_carry_over(collected, opened):
    viewer = opened(collected("trace").collection, "statistics")
    viewer.row("confirm").click()
    viewer.choose_thread("clerk-1")
    calls = viewer.cursor["CALLS"]
    assert (viewer.show("tree").cursor["NAME"], viewer.cursor["CALLS"]) == ("confirm", calls)
    assert viewer.show("graph").view.locator(".node.selected .name").text_content() == "confirm"
    assert viewer.show("nesting").cursor["PROCEDURE"] == "confirm"
    assert {row["THREAD"].split()[0] for row in viewer.rows()} == {"clerk-1"}
    everything = viewer.status

    viewer.press("ArrowRight")
    assert (viewer.cursor["EVENT"], viewer.cursor["PROCEDURE"]) == ("return", "confirm")
    viewer.press("Enter")
    window = viewer.window
    assert viewer.tip_at(750, 24 + 26 + 18 * 5 + 9)[0] == "confirm"
    assert (viewer.show("density").window, viewer.selection) == (window, "confirm")
    assert viewer.show("nesting").status != everything
    assert "whole run" in viewer.show("flame").window
    viewer.press("Escape", "Escape")
    assert (viewer.selection, viewer.window) == ("", "")


def test_the_list_of_threads_is_filtered(collected, opened):
    viewer = opened(collected("trace").collection, "nesting")
    listed, chip = viewer.page.locator(".picker .body .row"), viewer.page.locator("[data-chip=Threads] .link")
    viewer.press("t")
    expect(viewer.page.locator(".picker .grid")).to_be_focused()
    viewer.press("/", *"CLERK-1")
    assert [row.split()[0] for row in listed.all_inner_texts()] == ["clerk-1"]
    viewer.press("Backspace", "Enter")
    assert chip.text_content().startswith(f"{listed.count()} of ")
    assert listed.count() > 1
    chosen = chip.text_content()
    viewer.press("d", "Enter")
    assert (listed.count(), chip.text_content()) == (0, chosen)
    assert {row["THREAD"].partition("-")[0] for row in viewer.rows()} == {"clerk"}


def test_time_line_zooms_pans_and_marks(collected, opened):
    viewer = opened(collected("trace").collection, "timeline")
    viewer.choose_thread("clerk-1")
    whole = viewer.picture()
    viewer.canvas.hover(position={"x": 700, "y": 60})
    viewer.page.mouse.wheel(0, -600)
    viewer.page.locator("[data-chip=Window]").wait_for()
    zoomed = viewer.window
    viewer.drag(viewer.canvas, (700, 300), (500, 300))
    assert zoomed != viewer.window
    assert zoomed.partition("(")[2] == viewer.window.partition("(")[2]
    assert viewer.picture() != whole
    viewer.press("0")
    assert viewer.picture() == whole
    viewer.drag(viewer.view.locator(".overview canvas"), (300, 20), (500, 20))
    assert viewer.window

    viewer.show("nesting").click("Whole run")
    viewer.search("13 B")
    assert viewer.status.startswith("0 matches")
    viewer.search("ledger.txt")
    viewer.press("ArrowDown", "Enter")
    viewer.press("Escape")
    tips = viewer.tips((750, y) for y in range(50, 600, 14))
    assert any(re.fullmatch(r"write  13 B  .*/ledger.txt", tip) for tip in tips)


@pytest.mark.parametrize("kind", ["trace", "job"])
def test_density_has_columns_and_takes_a_window(collected, opened, kind):
    viewer = opened(collected(kind).collection, "density")
    viewer.search("discount")
    viewer.press("Enter", "Escape")
    assert viewer.selection == "Catalogue.discount"
    assert "Catalogue.discount" in viewer.tips((x, 300) for x in range(105, 1400, 28))
    viewer.drag(viewer.canvas, (300, 200), (320, 200))
    assert not viewer.window
    viewer.drag(viewer.canvas, (300, 200), (300, 300))
    assert viewer.window


def test_light_and_dark(collected, opened):
    viewer = opened(collected("tree").collection, "flame", scheme="dark")

    def look():
        return viewer.page.evaluate("getComputedStyle(document.body).backgroundColor"), viewer.picture()

    dark = look()
    viewer.press("d")
    assert look()[0] == "rgb(255, 255, 255)" != dark[0]
    assert look()[1] != dark[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["trace", "job"])
def test_names_and_source_stay_text(collected, opened, kind):
    outcome = collected(kind, "markup.py")
    assert b"pwned" not in outcome.collection.with_suffix(".html").read_bytes()
    viewer = opened(outcome.collection)
    viewer.search("pwned")
    texts = {view: viewer.show(view).view.text_content() for view in VIEWS}
    assert "</script><img src=x onerror=window.pwned=1><!--\\u202e\\x1b" in texts["tree"]
    assert "<img src=x onerror" in texts["nesting" if kind == "trace" else "source"]
    assert viewer.page.evaluate("[window.pwned, document.images.length]") == [None, 0]


@pytest.mark.slow
def test_a_new_metric_on_samples_has_its_columns(pex, opened):
    program = Path(__file__).with_name("programs") / "shop.py"
    definition = pex.define(type="*PROFILE", prftype="*JOB", mincpu=0)
    for arguments in (
        ("run", definition, "--quiet", "--output", "new.pex", "--", sys.executable, program),
        ("view", "new.pex", "--no-open", "--output", "new.html"),
    ):
        assert pex.plainly(sys.executable, PROGRAMS / "measures_stalls.py", *arguments).returncode == 0
    viewer = opened(pex.cwd / "new.pex", "source")
    line = max(viewer.rows(1, whole=True), key=lambda row: int(row["SAMPLES"] or 0))
    for samples, stalled in ((line["SAMPLES"], line["STALLED"]), (line["TOTAL"], line["TOTAL STALLED"])):
        number, unit = stalled.split()
        assert float(number) * {"µs": 1, "ms": 1000}[unit] == pytest.approx(7 * int(samples), rel=0.01)
    for view in ("statistics", "tree"):
        row = viewer.show(view).rows()[0]
        assert row["STALLED"] == 7000 * row["SAMPLES"] > 0
