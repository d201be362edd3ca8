"""`pex view`: where the page goes, what it refuses, and what it does with more than a page holds."""

import pytest

from pex.analysis.query.query import Query
from pex.records.writer import write_collection
from pex.render.viewer import events, figures
from pex.render.viewer.content import content_of
from pex.render.viewer.document import document
from pex.render.viewer.names import Names
from tests.analysis.build import big_collection, call, collection
from tests.analysis.profiles import profiled
from tests.analysis.traces import event, traced


@pytest.fixture
def saved(pex):
    write_collection(collection(call("main", call("leaf", cpu=3))), pex.cwd / "run.pex", replace=False)
    return "run.pex"


def test_writes_beside_the_user_and_overwrites_nothing(pex, saved):
    page = pex.cwd / "run.html"
    assert "Wrote run.html" in pex("view", saved, "--no-open").stderr
    pex.in_process("view", saved, "--no-open")
    page.write_text("mine")
    assert "--replace" in pex("view", saved, status=2).stderr
    assert page.read_text() == "mine"
    assert "input itself" in pex("view", saved, "--output", saved, "--replace", status=2).stderr
    assert "--from needs a trace or a job profile" in pex("view", saved, "--from", "1s", "--replace", status=2).stderr


def test_opens_it_only_on_a_desktop(pex, saved):
    browser = pex.cwd / "browser"
    browser.write_text('#!/bin/sh\necho "$1" >opened\n')
    browser.chmod(0o755)
    pex("view", saved, env={"BROWSER": str(browser), "DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert not (pex.cwd / "opened").exists()
    pex("view", saved, env={"BROWSER": str(browser), "DISPLAY": ":0"})
    assert (pex.cwd / "opened").read_text() == f"{(pex.cwd / 'run.html').as_uri()}\n"


def test_too_many_paths_leave_the_heaviest(monkeypatch):
    monkeypatch.setattr(figures, "MOST_ROWS", 300)
    large = big_collection(2000, procedures=50)
    content = content_of(large, Query(unfolded=True))
    tree = content["tree"]["merged"]
    assert (len(tree["parent"]), (tree["parent"] < 0).sum()) == (300, 1)
    assert tree["total"]["elapsed"][0] == large.tree.metrics["elapsed"].sum()
    assert "the 300 call paths with most time" in content["notices"][0]


@pytest.mark.parametrize(("wraps", "which"), [(False, "first"), (True, "last")])
def test_too_many_events_ask_for_a_window(monkeypatch, wraps, which):
    monkeypatch.setattr(events, "MOST_EVENTS", 40)
    made = traced(*(event("alloc", "main", "malloc", bytes=size, address=16 * size) for size in range(100)), pack=2)
    made.trace.wraps = wraps
    content = content_of(made, Query())
    assert content["events"]["bytes"].tolist() == list(range(60, 100) if wraps else range(40))
    assert f"This one has the {which}" in content["notices"][0]
    assert "--from and --to" in content["notices"][0]
    narrowed = content_of(made, Query(since_ns=50_000_000, until_ns=60_000_000))
    assert len(narrowed["events"]["bytes"]) == 11


def test_samples_are_in_the_page_only_where_they_are_drawn():
    made = traced(event("call", "main"), event("sample", "main", value=1), event("return", "main"))
    sampled = profiled({"main:2": 1})
    made.profile, made.symbols = sampled.profile, sampled.symbols

    def runs(*kinds):
        return events.sampled_runs(made, Query(events=kinds), Names(), [])

    assert (runs(), runs("call")) == (None, None)
    assert runs("sample")["length"].tolist() == [made.profile.interval_ns]


@pytest.mark.slow
def test_a_large_tree_is_drawn_only_where_it_is_seen(tmp_path, opened):
    (tmp_path / "large.html").write_bytes(document(content_of(big_collection(20_000, 500), Query(unfolded=True))))
    viewer = opened(tmp_path / "large.html", "tree")
    viewer.click("Expand all")
    viewer.view.locator(".grid").press("End")
    assert len(viewer.rows()) < 40
    assert viewer.cursor["index"] == int(viewer.view.locator(".grid").get_attribute("aria-rowcount")) - 2 > 18_000
    assert int(viewer.show("flame").view.locator(".surface").get_attribute("data-drawn")) < 10_000


def test_a_collection_with_nothing_in_it(tmp_path, opened):
    (tmp_path / "empty.html").write_bytes(document(content_of(collection(), Query())))
    viewer = opened(tmp_path / "empty.html")
    assert "app.py" in viewer.view.text_content()
    assert "No procedure was counted" in viewer.show("statistics").view.text_content()
