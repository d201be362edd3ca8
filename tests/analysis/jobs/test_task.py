"""The task report: jobs and threads."""

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.job import Method, Thread
from tests.analysis.build import MS, collection, job, pick, rows


def look(**more):
    def seen(pid, name, cpu, **fields):
        usage = {"elapsed": 100 * MS, "cpu": cpu * MS, "read_bytes": 5, "peak_memory_bytes": pid}
        return job(pid, name, Method.OUTSIDE, usage, **({"ended": False, "exit_status": None} | fields))

    jobs = [
        seen(1, "init", 1),
        seen(20, "cron", 0, parent=0),
        seen(30, "web", 30, parent=0),
        seen(21, "backup", 69, parent=1, joined_ns=7 * MS, ended=True, exit_status=137, signal=9),
    ]
    threads = [Thread(2, 30, "web", {"cpu": 10 * MS}), Thread(2, 31, "worker", {"cpu": 20 * MS})]
    return collection(jobs=jobs, threads=threads, **({"command": ""} | more))


def test_jobs_are_ranked_by_cpu_and_are_the_default_where_no_procedure_was_counted():
    table = rows(look())
    assert pick(table, "job", "percent") == [("backup", 69), ("web", 30), ("init", 1), ("cron", 0)]
    expected = {"pid": 21, "ppid": 20, "tid": None, "user": "ann", "elapsed_us": 100_000, "cpu_us": 69_000}
    expected |= {"wait_us": None, "peak_memory_bytes": 21, "sync_io": None, "async_io": None, "faults": None}
    expected |= {"svc_calls": None, "exit_status": 137, "signal": 9, "joined_us": 7000, "method": "outside"}
    assert table[0].items() >= expected.items()
    assert rows(look(), type="stats") == []


def test_the_process_tree_ranks_a_job_with_its_descendants():
    assert pick(rows(look(), view="tree"), "depth", "job", "cpu_us", "cum_cpu_us") == [
        (0, "init", 1000, 100_000),
        (1, "cron", 0, 69_000),
        (2, "backup", 69_000, 69_000),
        (1, "web", 30_000, 30_000),
    ]


def test_by_thread_gives_threads_and_the_jobs_of_which_none_is_known():
    assert pick(rows(look(), by=("thread",), top=3), "pid", "tid") == [(21, None), (30, 31), (30, 30)]
    table = rows(look(), by=("thread",), view="tree", match=("web",))
    assert pick(table, "depth", "pid", "tid", "cum_cpu_us") == [
        (0, 1, None, 100_000),
        (1, 30, None, 30_000),
        (2, 30, 31, 20_000),
        (2, 30, 30, 10_000),
    ]


def test_sorting_and_matching():
    assert pick(rows(look(), sort="memory", top=1), "job") == [("web",)]
    assert pick(rows(look(), sort="pid"), "pid") == [(1,), (20,), (21,), (30,)]
    assert pick(rows(look(), match=("c*", "30")), "job", "percent") == [("web", 30), ("cron", 0)]
    assert rows(look(), match=("absent",), screen=9) == []


def test_a_look_from_outside_ends_with_how_to_examine_the_top_job_that_still_runs():
    for view in ("flat", "tree"):
        report = build_report(look(), Query(view=view, screen=20))
        assert report.closing.endswith("pex start LOOK CALLTREE --pid 30")
        assert "pipes, sockets" in report.warnings[-1]
    assert build_report(look(command="make"), Query(screen=20)).closing == ""
