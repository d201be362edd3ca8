"""What is counted in a job that was already running, and what is left in it afterwards."""

import pytest

from tests.command import wait_until
from tests.runner.attach.job import PROGRAMS, stop

ORDER = "<module>/main/serve/<module>"


@pytest.mark.every_python
def test_all_threads_and_their_running_frames(pex, start_job, python):
    job = start_job(python)
    job("call_f(1), start_held('woken')")
    job.attach()
    job("call_f(100), burn(0.05), in_new_thread(20), release_threads()")
    outcome = stop(pex)

    tree = outcome.tree
    assert [tree[path]["calls"] for path in ("<module>", "<module>/main", "<module>/main/serve")] == [0, 0, 0]
    assert tree[f"{ORDER}/call_f/f"]["calls"] == 100
    assert 40_000 < tree["<module>/main"]["cum_cpu_us"] <= tree["<module>"]["cum_elapsed_us"]
    assert tree["<module>"]["cum_elapsed_us"] <= outcome.header["elapsed_us"]
    in_thread = "Thread._bootstrap/Thread._bootstrap_inner/Thread.run"
    assert [tree[f"{in_thread}/{path}"]["calls"] for path in ("held", "held/call_f/f", "call_f/f")] == [0, 7, 20]
    assert {"MainThread", "woken", "later"} == {row["thread"] for row in outcome.rows("--by", "thread")}
    outcome.assert_whole()

    assert job("is_hooked(), 'pex' in sys.modules, '.area' in mappings()") == [False, False, False]
    wait_until(lambda: job("foreign_threads()") == 0)
    job.finish()


@pytest.mark.every_python
def test_running_frames_are_found_unnoticed_and_without_the_interpreters_own(pex, start_job, python):
    """From 3.13, a hot call of a class has a frame of the interpreter's below its `__init__`."""
    job = start_job(python)
    job("audit('sys._current_frames'), start_held('asleep')")
    assert job("hold_in_constructor()") == "reading"
    job.attach()
    job.send("'carry on'")
    assert job.answer() == []
    job("release_threads()")
    assert stop(pex).tree[f"{ORDER}/hold_in_constructor/Reader.__init__/call_f/f"]["calls"] == 3


def test_thread_that_never_wakes_shows_where_it_waits(pex, start_job, python):
    if python.free_threaded:
        pytest.skip("with no GIL, a thread is found when it next calls or returns")
    job = start_job(python)
    job("start_held('asleep')")
    job.attach()
    job("time.sleep(0.1)")
    held = stop(pex)["held"]
    assert (held["calls"], held["unfinished"]) == (0, 1)
    assert held["cum_wait_us"] > 90_000 > held["cum_cpu_us"]


def test_children_and_file_io(pex, start_job, python):
    job = start_job(python)
    job("copy_file(1)")
    job.attach()
    assert job("copy_file(5000), forked(10), spawned(200), os.system('exit 3') >> 8") == [None, 0, "= null\n", 3]
    outcome = stop(pex)
    copy = outcome["copy_file"]
    assert [copy[f"cum_{name}"] for name in ("sync_io", "async_io", "read_bytes", "write_bytes")] == [1, 1, 5000, 5000]
    assert outcome.calls("f") == 210
    children = [(row["job"], row["exit_status"]) for row in outcome.jobs if row["ppid"] == job.pid]
    assert sorted(children) == [("servant.py", 0), ("servant.py", 0), ("sh", 3)]
    outcome.assert_whole()
    assert job("forked(1), spawned(1), os.environ.get('LD_PRELOAD')") == [0, "= null\n", None]
    job.finish()


def test_library_loaded_later_finds_its_sibling_and_has_its_io_counted(pex, job, compile_c, load_c):
    compile_c("libsibling.so", "-shared", "-fPIC", "-Wl,-z,now,-z,relro", PROGRAMS / "sibling.c")
    job.attach()
    load_c(job, "opener", "-Wl,--enable-new-dtags,-rpath,$ORIGIN", "-ldl")
    assert job("c.use_sibling()") == 777
    assert stop(pex).tree[ORDER]["cum_write_bytes"] == 777


def test_extension_imported_later_has_its_io_counted(pex, job):
    if job("'_sqlite3' in sys.modules or not __import__('importlib.util').util.find_spec('_sqlite3')"):
        pytest.skip("needs the sqlite3 module")
    job.attach()
    job("__import__('_sqlite3').connect('base').executescript('create table t(x)').connection.close()")
    order = stop(pex).tree[ORDER]
    assert order["cum_write_bytes"] >= (pex.cwd / "base").stat().st_size > 0


def test_second_visit_with_another_definition(pex, start_job, python):
    job = start_job(python)
    job.attach("FIRST", pex.define(pgm="*ALL *ALL wanted"))
    job("wanted(1)")
    pex("stop", "FIRST")
    job.attach("SECOND", pex.define(builtins=True))
    job("wanted(10), os.getcwd()")
    first, second = pex.outcome("FIRST"), stop(pex, "SECOND")
    assert [(row["procedure"], row["calls"]) for row in first.flat] == [("wanted", 1)]
    assert [second.calls(name) for name in ("wanted", "f", "getcwd")] == [1, 10, 1]
    assert not job("is_hooked()")
    job.finish()


def test_trigger(pex, job):
    job.attach("LOOK", pex.define(dtaorg="*HIER", trigger="*ALL *ALL wanted"))
    job("call_f(1), wanted(10), call_f(100)")
    assert {path: row["calls"] for path, row in stop(pex).tree.items()} == {
        "wanted": 1,
        "wanted/call_f": 1,
        "wanted/call_f/f": 10,
    }


def test_trigger_that_is_already_running(pex, job):
    job("start_held('woken')")
    job.attach("LOOK", pex.define(trigger="*ALL *ALL held"))
    job("call_f(100), release_threads()")
    outcome = stop(pex)
    assert (outcome.calls("f"), outcome["held"]["calls"]) == (7, 0)


def test_job_that_execs_stays_in_the_session(pex, job):
    job.attach()
    job.begin("call_f(1), os.execv(sys.executable, sys.orig_argv)")
    job("call_f(10)")
    outcome = stop(pex)
    assert (outcome.calls("f"), [row["pid"] for row in outcome.jobs]) == (11, [job.pid])


def test_cpu_time_takes_in_exit_handlers_from_before_the_attach(pex, job, load_c):
    pex.may_lose_cpu = True  # The handler is C, in a Python job.
    load_c(job, "slow_exit")
    job("c.exit_slowly()")
    job.attach()
    job.finish()
    [row] = stop(pex).jobs
    assert (row["exit_status"], row["cpu_us"] >= 300_000) == (0, True)
