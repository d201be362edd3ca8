"""The first screen leads to the bottleneck of a build, a pool of workers, a service and a COBOL job."""

from pex.model.job import Method, Thread
from pex.render.viewer.names import Names
from pex.render.viewer.summary import summary
from tests.analysis.build import MS, call, collection, job, native
from tests.render.pages import payroll, written


def build(compiler_ms):
    compiler = job(101, "cc1", Method.JOB_LEVEL, {"cpu": compiler_ms * MS}, command="/usr/lib/gcc/12/cc1 -quiet big.c")
    jobs = [job(100, "make", usage={"cpu": 50 * MS}), compiler]
    return collection(call(native("main", "make"), cpu=5, wait=900), jobs=jobs)


def test_a_build_names_its_busiest_jobs_with_their_arguments():
    text = written(build(900))
    assert "cc1 [101]  cc1 -quiet big.c" in text.partition("The busiest jobs:")[2]
    assert "--sort cpu" not in text
    assert "busiest" not in written(build(40))


def test_idle_threads_do_not_crowd_out_the_work():
    idlers = {thread: [call(f"idle{thread}", cpu=0.001, wait=1000)] for thread in range(1, 8)}
    worker = call("main", call("distances", cpu=100), *(call(f"small{n}", cpu=0.01) for n in range(40)))
    made = collection(paths={0: [worker], **idlers}, threads=[Thread(0, 100 + n, f"t{n}") for n in range(8)])
    text = written(made)
    assert text.partition("Most CPU of their own, over all paths:")[2].splitlines()[2].endswith("distances  app.py:1")
    assert "--sort cpu ranks the work" in text
    assert "--sort cpu" not in written(made, sort="cpu") + written(payroll())


def test_a_busy_service_is_unfinished_only_where_no_call_returned():
    serve = call("serve", call("handle", calls=119, unfinished=3, cpu=9), unfinished=1)
    text = written(collection(serve, jobs=[job(ended=False)]))
    assert "serve (unfinished)" in text
    assert "handle (unfinished)" not in text
    assert "handle (unfinished)" in written(collection(serve, intact=False))


def test_a_forked_worker_that_exits_leaves_no_mark():
    assert "(unfinished)" not in written(collection(call("main", cpu=1, unfinished=2)))


def test_calls_of_cobol_point_to_sampling():
    assert "PGMPROF" in written(collection(call(native("PAYROLL"), call(native("cob_add_int", "libcob.so.4"), cpu=1))))
    assert "PGMPROF" not in written(payroll())


def test_the_page_of_a_build_leads_with_its_jobs():
    lead, none = (summary(made, "stats", Names())["lead"] for made in (build(900), payroll()))
    assert "big.c" in lead["columns"][0]["texts"][0]
    assert none is None
