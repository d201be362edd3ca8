"""What a page shows is what `pex report` gives."""

import pytest

STATS = {"TIME": "elapsed_us", "CPU": "cpu_us", "WAIT": "wait_us", "WRITTEN": "write_bytes", "ASYNC I/O": "async_io"}


def whole(outcome, opened, view):
    """A page that folds nothing, as JSON does not."""
    page = outcome.collection.with_name("whole.html")
    outcome.pex.in_process("view", outcome.collection, "--all", "--no-open", "--output", page)
    return opened(page, view)


def shown(rows, *titles):
    return sorted(tuple(row[title] for title in titles) for row in rows)


def reported(rows, *names):
    """With times in nanoseconds."""
    return sorted(
        tuple(round(row[name] * 1000) if name.endswith("_us") else row[name] for name in names) for row in rows
    )


def with_prefix(prefix):
    return [prefix + name for name in STATS.values()]


@pytest.mark.slow
def test_tree(collected, opened):
    outcome = collected("tree")
    viewer = whole(outcome, opened, "tree")
    viewer.click("Expand all")
    assert shown(viewer.rows(whole=True), "depth", "DLL", "CALLS", "SELF", *STATS) == reported(
        outcome.rows("--tree"), "depth", "program", "calls", "inline_elapsed_us", *with_prefix("cum_")
    )


def test_statistics_at_every_level_and_for_a_thread(collected, opened):
    outcome = collected("tree")
    viewer = whole(outcome, opened, "statistics")
    names = ("calls", "cum_elapsed_us", *with_prefix("inline_"))
    for title, level in (
        ("Class", "class"),
        ("Module", "module"),
        ("Executable", "program"),
        ("Function", "procedure"),
    ):
        viewer.click(title)
        assert shown(viewer.rows(whole=True), "CALLS", "TOTAL", *STATS) == reported(outcome.rows("--by", level), *names)

    viewer.choose_thread("clerk-2")
    rows = [row for row in outcome.rows("--by", "thread,procedure") if row["thread"] == "clerk-2"]
    assert shown(viewer.rows(whole=True), "CALLS", "TOTAL", *STATS) == reported(rows, *names)


def test_callers_and_callees(collected, opened):
    outcome = collected("tree")
    viewer = whole(outcome, opened, "statistics")
    viewer.search("serve")
    viewer.row("serve").click()
    pairs = outcome.rows("--type", "callers")
    figures = ("calls", "cum_cpu_us", "cum_wait_us")
    for grid, subject, other in ((1, "procedure", "caller"), (2, "caller", "procedure")):
        wanted = reported([row for row in pairs if row[subject] == "serve"], other, *figures)
        assert wanted
        assert shown(viewer.rows(grid), "NAME", "CALLS", "CPU", "WAIT") == wanted


@pytest.mark.slow
def test_samples(collected, opened):
    outcome = collected("job")
    viewer = whole(outcome, opened, "statistics")
    each = 1_000_000
    assert shown(viewer.rows(whole=True), "SAMPLES", "WAIT", "TOTAL") == sorted(
        (row["samples"], row["wait_samples"] * each, row["cum_samples"] * each) for row in outcome.flat
    )
    viewer.show("tree").click("Expand all")
    assert shown(viewer.rows(whole=True), "depth", "SAMPLES") == reported(
        outcome.rows("--tree"), "depth", "cum_samples"
    )


@pytest.mark.slow
def test_source(collected, opened):
    outcome = collected("program")
    viewer = opened(outcome.collection, "source")
    viewer.row("Catalogue.discount").click()
    lines = outcome.rows("--source", "--match", "discount")
    assert sum(row["samples"] for row in lines) > 0
    assert [(row["LINE"], row["SOURCE"], row["SAMPLES"]) for row in viewer.rows(1)] == [
        (str(row["line"]), row["source"], f"{row['samples']:,}" if row["samples"] else "") for row in lines
    ]


def test_events(collected, opened):
    outcome = collected("trace")
    viewer = opened(outcome.collection, "nesting")
    viewer.choose_thread("clerk-1")
    events = outcome.rows("--type", "trace", "--thread", "clerk-1")
    assert viewer.status.startswith(f"{len(events):,} of ")
    viewer.click("Last event")
    rows = viewer.rows()
    assert [(row["TIME"], row["EVENT"]) for row in rows] == [
        (f"{event['time_us'] / 1000:,.6f} ms", event["event"]) for event in events[-len(rows) :]
    ]
