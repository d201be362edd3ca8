"""Reports on traces, in every format."""

import csv
import json
from functools import partial

import pytest

from pex.model.job import UNKNOWN_THREAD, Thread
from pex.render.formats.table import FORMATS
from pex.render.text import cells
from pex.render.viewer.names import thread_names
from tests.analysis.build import job, native
from tests.analysis.traces import FAMILY, STORY, event, rows, traced
from tests.render import pages

written = partial(pages.written, width=100)


def test_nesting_and_a_call_that_returns_at_once():
    made = traced(
        event("call", "main"),
        event("call", "main leaf"),
        event("return", "main leaf", took=1),
        event("write", "main", "/out", took=0.25, bytes=4096),
        event("lost", value=1200),
        event("exception", "main", "KeyError", took=5),
    )
    assert """\
time ms  duration  event      procedure
  1.000            call       ┌ main  app.py:1
  2.000   1.00 ms  call       │ • leaf  app.py:1
  4.000    250 µs  write      │ 4.10 kB  /out  in main
  5.000            lost       ⋯ 1,200 events missing here
  6.000   5.00 ms  exception  └ main  KeyError
""" in written(made, type="trace")


def test_what_the_c_library_does_is_drawn_inside_its_call():
    stack = [native("main"), native("fopen", "libc.so.6")]
    made = traced(event("call", stack), event("open", stack[:1], "/a", took=1), event("return", stack, took=2))
    assert [line[30:] for line in written(made, type="trace").splitlines() if "│" in line] == [
        "│ ┌ fopen  libc.so.6",
        "│ │ /a  in main",
        "│ └ fopen",
    ]


def test_threads_together_and_apart():
    together = written(STORY, type="trace")
    assert all(name in together for name in ("100 app.py", "100/101 worker", "200 gzip", "(never ended)", "ENOENT"))
    assert "\nworker [101] in app.py [100]\ntime ms  duration" in written(STORY, by=("thread",))


@pytest.mark.parametrize("name", ["table", "markdown"])
def test_a_crash(name):
    made = traced(
        *[event("call", "main early")] * 20,
        event("lock", "work", "mutex", address=0xBEEF, thread=1),
        event("signal", "main down down down", "SIGSEGV", value=11),
        last=[(0, "main down down down")],
        **FAMILY | {"jobs": [job(signal=11, exit_status=139), job(200)]},
    )
    text = written(made, name)
    places = [text.index(part) for part in ("killed by SIGSEGV", "× 3", "lock mutex  0xbeef, begun", "The last events")]
    assert places == sorted(places)
    assert text.count("early") == 14


def test_data_formats_have_the_rows():
    assert json.loads(written(STORY, "json"))["rows"] == rows(STORY)
    assert json.loads(written(STORY, "json", jobs=("nobody",)))["rows"] == []
    table = list(csv.DictReader(written(STORY, "csv", columns=("event", "error")).splitlines()))
    assert table == [{"event": row["event"], "error": row["error"] or ""} for row in rows(STORY)]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("query", [{"type": "trace"}, {"type": "io"}, {"type": "stacks"}, {"columns": ("object",)}])
def test_names_stay_text(name, query):
    made = traced(event("read", "=f\x1b[2J", "=1|<b>\x1b[2J\udcff"), event("exception", "f", "\x1b[2J"))
    text = written(made, name, **query)
    text.encode()
    assert "\x1b" not in text
    assert "<b>" not in text or name != "markdown"
    assert name != "csv" or not any(cell.startswith("=") for row in csv.reader(text.splitlines()) for cell in row)


def test_a_deep_stack_and_a_long_path_fit_the_page():
    deep = " ".join(f"f{number}" for number in range(300))
    text = written(traced(event("call", deep), event("read", deep, "/far" * 50, took=1)), width=80, type="trace")
    assert "[+29" in text
    assert max(map(cells, text.splitlines())) <= 80


def test_a_thread_that_is_not_known_is_not_called_a_pool():
    threads = [Thread(0, 100, "MainThread"), Thread(0, None, UNKNOWN_THREAD), Thread(0, None, "(9 threads)")]
    made = traced(event("signal", "", "SIGSEGV", thread=1, value=11), event("call", "work", thread=2), threads=threads)
    labels = ["unknown thread [?]", "(9 threads) [pooled]"]
    assert [each["name"] for each in thread_names(made)[1:3]] == labels
    for report_type in ("trace", "task"):
        text = written(made, type=report_type, by=("thread",))
        assert all(label in text for label in labels), text
