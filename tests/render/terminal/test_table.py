"""What a person reads."""

import re

import pytest

from pex.model.job import Method, Thread
from pex.render.terminal.table import short_report
from pex.render.text import cells
from tests.analysis.build import MS, big_collection, call, collection, job
from tests.render.pages import payroll, written


def test_the_short_report():
    assert short_report(payroll(), 100, False).splitlines() == [
        "RUN: python app.py",
        "1.00 s elapsed · exit status 0 · CALLTREE on box, 2025-03-04 05:06",
        "12,004 calls · 850 ms CPU · 150 ms wait · 2.00 ms of overhead removed",
        "2.50 MB written · 40 async I/O",
        "",
        "Call tree. % is of 1.00 s in counted procedures.",
        "    %  █CPU ░wait   total      CPU    wait    self   calls  written  procedure",
        "100.0  ████████░░  1.00 s   850 ms  150 ms  100 ms       1  2.50 MB  main  app.py:1",
        " 70.0  ███████     700 ms   700 ms       0  700 ms  12,000        0  ├─ rate  pay/tax.py:1",
        " 20.0  ░░          200 ms  50.0 ms  150 ms  200 ms       3  2.50 MB  └─ Store.save  app.py:1",
        "",
        "More: pex report RUN --flat | --all",
    ]


def test_the_short_report_suits_the_collection():
    assert "Procedures." in short_report(collection(flat={0: [call("f", cpu=1)]}), 80, False)
    assert "sh [100]" in short_report(collection(jobs=[job(name="sh", method=Method.OUTSIDE)]), 80, False)
    assert "No procedure was counted." in short_report(collection(jobs=[], threads=[]), 80, False)


def test_colour_changes_nothing_else():
    coloured = short_report(payroll(), 100, True)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == short_report(payroll(), 100, False)


@pytest.mark.parametrize("width", [60, 80, 100, 160])
@pytest.mark.parametrize(
    "query", [{}, {"view": "flat"}, {"type": "callers"}, {"type": "task"}, {"by": ("thread", "module")}], ids=str
)
def test_tables_fit_the_width(width, query):
    long = "very.long.package.name:" + "Outer給与." * 20 + "method"
    made = collection(
        call(long, call(long + "2", calls=10**6, cpu=5, wait=5, read_bytes=9, write_bytes=9, sync_io=1)),
        jobs=[job(name="a" * 90, usage={"cpu": MS, "elapsed": MS, "peak_memory_bytes": 10**9})],
        command="python " + "x" * 300,
        warnings=["Something is missing. " * 12],
    )
    assert max(map(cells, written(made, width=width, **query).splitlines())) <= width


def test_the_base_of_several_threads_is_called_thread_time():
    made = collection(
        paths={n: [call("nap", wait=100)] for n in range(8)}, threads=[Thread(0, n, f"T{n}") for n in range(8)]
    )
    assert "% is of 800 ms thread time (8 threads added up)." in written(made)
    assert "% is of 8 calls (8 threads added up)." in written(made, sort="calls")


def test_the_header_says_what_is_missing():
    made = collection(
        call("main", call("g", unfinished=1, cpu=1), calls=0, unfinished=1),
        jobs=[job(exit_status=137, signal=9), job(101, "gzip", Method.OUTSIDE, {"cpu": 40 * MS})],
        intact=False,
        warnings=["The disk was full."],
    )
    text = written(made)
    for expected in ("killed by SIGKILL", "! Incomplete", "! The disk was full.", "g (unfinished)", "already running"):
        assert expected in text
    assert "1 job had no hooks (gzip), and used 40.0 ms CPU" in text


def test_a_session_without_a_command_says_when_each_job_was_joined():
    made = payroll(command="", jobs=[job(joined_ns=2500 * MS)])
    assert "Joined app.py [100] at 2.50 s." in written(made)
    assert re.search(r"joined .*\n.* 2\.50 s ", written(made, type="task"))


def test_the_reads_of_imports_alone_earn_no_column():
    importing = call("importlib._bootstrap_external:get_data", read_bytes=5000, cpu=1)
    assert " read " not in written(collection(call("main", importing)))
    assert " read " in written(collection(call("main", importing, read_bytes=1)))


def test_chosen_columns_and_the_sort_column_are_shown():
    assert re.search(r"cum_cpu_us +line +procedure\n +850 ms +1 +main\n", written(payroll(), columns=("cpu", "line")))
    assert re.search(r" calls_made .*\n.* 12,003 ", written(payroll(), sort="calls_made"))


def test_a_big_tree_gets_one_screen():
    lines = short_report(big_collection(300_000), 100, False).splitlines()
    assert len(lines) <= 40
