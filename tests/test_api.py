"""`pex.collect` and `pex.open`. Each program runs in a process of its own, since the agent stays in one."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest

import pex as package

PRELUDE = """
import json, os, subprocess, sys, threading
import pex

def f(): pass

def work(times):
    for _ in range(times): f()

def calls(session, name="f"):
    return sum(row["calls"] for row in session.collection.flat() if row["procedure"] == name)

def error_of(action):
    try:
        action()
    except pex.PexError as error:
        return str(error)

def answer(*values):
    print(json.dumps(values), flush=True)
"""


@pytest.fixture
def run(pex):
    """Runs a program that must end well and leave no session behind, and returns what it answered."""
    areas = pex.keep_areas_in_sight()

    def run_program(text):
        (pex.cwd / "program.py").write_text(PRELUDE + textwrap.dedent(text))
        result = pex.plainly(sys.executable, "-X", "dev", "program.py")
        assert (result.returncode, result.stderr) == (0, "")
        assert [*pex.library.glob("sessions/*"), *areas.iterdir()] == []
        return json.loads(result.stdout)

    return run_program


def test_block_alone_is_counted(pex, run):
    tree, info, warnings, shown = run("""
        def outer():
            inner()
        def inner():
            work(1)
            with pex.collect("CALLTREE") as session:
                work(10)
            work(100)
            found = session.collection
            answer(found.tree(), found.info, found.warnings, repr(found))
        outer()
    """)
    assert [(row["depth"], row["procedure"], row["calls"]) for row in tree] == [
        (0, "inner", 0),
        (1, "work", 1),
        (2, "f", 10),
    ]
    assert (info["complete"], info["definition"], warnings, "work" in shown) == (True, "CALLTREE", [], True)
    assert not any(row["unfinished"] for row in tree)
    assert list(pex.library.glob("collections/*")) == []


def test_saved_and_opened_rows_are_those_of_the_report(pex, run):
    rows, by_name, newest, from_file, tree = run("""
        with pex.collect(name="kept") as session:
            work(3)
        session.collection.save("copy.pex")
        with pex.collect("MYSTATS", output="flat.pex"):
            work(5)
        answer(session.collection.flat(), pex.open("KEPT").flat(), pex.open().flat(), pex.open("copy.pex").flat(),
               pex.open("copy.pex").tree())
    """)
    assert rows == by_name == newest == from_file == pex.report("KEPT", "--flat")["rows"]
    assert tree == pex.report("KEPT", "--tree")["rows"]
    assert pex.outcome("flat.pex").calls("f") == 5


def test_exception_passes_through_and_the_collection_is_there(run):
    assert run("""
        try:
            with pex.collect() as session:
                work(3)
                raise KeyboardInterrupt("mine")
        except KeyboardInterrupt as error:
            answer(str(error), calls(session))
    """) == ["mine", 3]


def test_threads_old_and_new(run):
    assert run("""
        go = threading.Event()
        old = threading.Thread(target=lambda: (go.wait(), work(10)))
        old.start()
        def collect():
            with pex.collect() as session:
                new = threading.Thread(target=work, args=(100,))
                new.start(), go.set(), new.join(), old.join(), work(1)
            answer(calls(session))
        collector = threading.Thread(target=collect)
        collector.start(), collector.join()
    """) == [111]


def test_many_blocks_in_one_process(run):
    assert run("""
        counts, descriptors = [], []
        again = pex.collect("MYSTATS")
        for times, session in enumerate([again, pex.collect(), again, pex.collect()], 1):
            with session:
                work(times)
            work(100)
            counts.append(calls(session))
            descriptors.append(len(os.listdir("/proc/self/fd")))
        answer(counts, len(set(descriptors)))
    """) == [[1, 2, 3, 4], 1]


def test_nested_block_is_refused_and_the_outer_goes_on(run):
    message, count = run("""
        with pex.collect() as session:
            work(1)
            message = error_of(pex.collect().__enter__)
            work(10)
        answer(message, calls(session))
    """)
    assert ("already in a session" in message, count) == (True, 11)


def test_of_threads_that_collect_at_once_each_is_served_or_refused(run):
    [results] = run("""
        results, together = [], threading.Barrier(3)
        def collect():
            with pex.collect() as session:
                work(10)
            results.append(calls(session))
        def attempt():
            for _ in range(3):
                together.wait()
                if message := error_of(collect):
                    results.append("already in a session" in message)
        threads = [threading.Thread(target=attempt) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        answer(list(map(str, results)))
    """)
    assert (len(results), set(results) - {"True"}) == (9, {"10"})


def test_children_are_counted_and_a_forked_one_leaves_the_block_quietly(run):
    assert run("""
        with pex.collect() as session:
            if child := os.fork():
                status = os.waitpid(child, 0)[1]
                subprocess.run([sys.executable, "-c", "def f(): pass\\nf()"], check=True)
            work(10)
        if not child:
            os._exit(0 if error_of(lambda: session.collection) else 1)
        answer(status, calls(session))
    """) == [0, 21]


def test_mistakes_raise_one_kind_of_error(pex, run):
    (pex.cwd / "taken.pex").write_text("mine")
    (pex.cwd / "named.toml").write_text('job = "other"')
    messages = run("""
        with pex.collect("MYSTATS") as flat:
            work(1)
        answer(*map(error_of, [
            lambda: pex.collect("NOSUCH"),
            pex.collect("named.toml").__enter__,
            pex.collect(output="taken.pex").__enter__,
            pex.collect(library="taken.pex").__enter__,
            lambda: pex.collect().collection,
            flat.collection.tree,
            lambda: flat.collection.save("taken.pex"),
            lambda: pex.open("absent.pex"),
            lambda: pex.open("taken.pex"),
        ]))
    """)
    expected = ["no definition", "`job`", "exists", "taken.pex", "has ended", "*HIER", "exists", "absent", "taken"]
    assert [words in (message or "") for words, message in zip(expected, messages, strict=True)] == [True] * 9, messages


def test_process_that_dies_in_the_block_leaves_a_session(pex):
    program = PRELUDE + "with pex.collect(name='LOST'):\n work(3)\n os.kill(os.getpid(), 9)"
    assert pex.plainly(sys.executable, "-c", program).returncode == -9
    pex("stop", "LOST")
    assert (pex.outcome("LOST").calls("f"), pex.outcome("LOST").header["complete"]) == (3, False)


def test_block_under_pex_run_is_refused(pex):
    pex.env["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin as numpy is imported, in no Python function.
    outcome = pex.collect(sys.executable, "-c", PRELUDE + "answer(error_of(pex.collect().__enter__)); work(3)")
    assert "already in a session" in outcome.process.stdout
    assert outcome.calls("work") == 1


@pytest.mark.slow
def test_types_as_a_user_sees_them(pex):
    pytest.importorskip("mypy", reason="needs mypy, from the lint extra")
    (pex.cwd / "user.py").write_text(
        textwrap.dedent("""
        from pathlib import Path
        from typing import Any, assert_type
        import pex

        with pex.collect("CALLTREE", output=Path("a.pex")) as session:
            assert_type(session, pex.Session)
        assert_type(session.collection.flat(), list[dict[str, Any]])
        assert_type(pex.open("a.pex"), pex.Collection)
        pex.open(3)  # type: ignore[arg-type]
        pex.absent  # type: ignore[attr-defined]
    """)
    )
    # As a directory of sys.path, where a package counts only if it has py.typed.
    found = {"PYTHONPATH": os.fspath(Path(package.__file__).parent.parent)}
    result = pex.plainly(sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "user.py", env=found)
    assert result.returncode == 0, result.stdout


def test_a_block_has_the_heap_of_its_own_code(run):
    rows, modules, size = run("""
        def keep():
            return bytes(5_000_000)
        with pex.collect("MEMORY") as session:
            kept = keep()
        found = session.collection
        answer(found.heap(), [row["module"] for row in found.heap(tree=True)], sys.getsizeof(kept))
    """)
    assert (rows[0]["procedure"], rows[0]["unfreed_bytes"]) == ("keep", size)
    assert "pex.api" not in modules
