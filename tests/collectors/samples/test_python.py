"""Sampled Python stacks are those that ran. Each piece of work burns a known CPU time, which is the oracle."""

import json
import sys

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import tree_rows
from pex.records.reader import read_collection
from pex.render.formats.json_format import describe
from tests.command import PROGRAMS

FEATURES = PROGRAMS / "sampled_features.py"
SPLIT = PROGRAMS / "sampled_split.py"
LAYERS = """\
import time

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass

def wanted():
    burn(0.1)

def other():
    burn(0.1)

wanted()
other()
"""
OTHER_BURNS_BY_ITSELF = "def other():\n    end = time.thread_time() + 0.1\n    while time.thread_time() < end: pass"


@pytest.fixture
def stacks(pex):
    """The interpreter's own debug data would take long to index."""
    return pex.define(type="*PROFILE", prftype="*JOB", mincpu=40)


@pytest.fixture
def extension(compile_c):
    return compile_c("calls_back.so", "-g", "-shared", "-fPIC", PROGRAMS / "calls_back.c")


class Tree:
    def __init__(self, outcome, *by):
        collection = read_collection(outcome.collection)
        self.header, self.paths, path = describe(collection), [], []
        for row in tree_rows(collection, Query(view="tree", by=by)):
            path[row["depth"] :] = [row]
            self.paths.append(list(path))

    def count(self, *names, column="samples"):
        """Of the stacks that have these procedures or pieces of source, in this order."""
        return sum(path[-1][column] for path in self.paths if _passes_through(path, names))

    def assert_burned(self, milliseconds, *names):
        """What the sampler admits to having lost may be missing."""
        assert milliseconds / 2 - self.header["lost"] <= self.count(*names) <= milliseconds * 2, (names, self.header)


def _passes_through(path, names):
    rows = iter(path)
    return all(any(row["procedure"] == name or (row["source"] or "").endswith(name) for row in rows) for name in names)


@pytest.mark.slow
@pytest.mark.every_python
def test_every_kind_of_code(pex, python, stacks, extension):
    outcome = pex.collect(python, "-S", FEATURES, extension, definition=stacks)
    tree = Tree(outcome, "thread", "statement")
    tree.assert_burned(40, "<module>", "for _ in produce():", "produce", "burn")
    tree.assert_burned(40, "<module>", "run", "outer", "inner", "burn")
    tree.assert_burned(40, "comprehend", "comprehend.<locals>.<genexpr>", "burn")
    tree.assert_burned(80, "comprehend", "burn")
    tree.assert_burned(40, "Shape()", "Shape.__init__", "burn")
    tree.assert_burned(40, "make_code_anew", "first", "burn")
    tree.assert_burned(40, "make_code_anew", "second", "burn")
    tree.assert_burned(40, "go_on_after_an_exception")
    tree.assert_burned(40, "Thread.run", "work_in_thread", "burn")
    assert tree.count("sorted(numbers)") >= 40 - tree.header["lost"]
    assert tree.count("ordered[0] = 0") + tree.count("fail") <= 8
    assert tree.count("time.sleep(SLICE / 4)", column="wait_samples") >= 20

    tree.assert_burned(80, "use_extension", "callback", "burn")
    if "perf events are forbidden" not in tree.header["method"]:
        assert tree.count("use_extension", "compute_then_call", "count_to") >= 20 - tree.header["lost"]
        assert tree.count("use_extension", "compute_then_call", "callback", "burn") >= 20 - tree.header["lost"]
    threads = {path[-1]["procedure"]: path[-1]["thread"] for path in tree.paths}
    assert (threads["consume"], threads["work_in_thread"]) == ("MainThread", "a name too long for the kernel")
    assert {row["module"] for path in tree.paths for row in path if row["procedure"] == "second"} == {"made"}


def test_tiny_calls_keep_their_share(pex, python, stacks):
    """A reader that only follows the pointer to the innermost frame gives `tiny` a third of what it takes."""
    tree = Tree(pex.collect(python, "-S", SPLIT, "calls", 1, definition=stacks))
    shares = [100 * tree.count(name, "tiny") / tree.count("tiny") for name in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([60, 30, 10], abs=15)
    assert tree.count("tiny") > 0.35 * tree.count("calls")  # A sound reader gives 0.4 to 0.6 from run to run.


@pytest.mark.slow
@pytest.mark.parametrize("way", ["lines", "generators"])
def test_statements_keep_their_share(pex, stacks, way):
    tree = Tree(pex.collect(sys.executable, "-S", SPLIT, way, 0.7, definition=stacks), "statement")
    shares = [100 * tree.count(f"# {share}") / tree.count(way) for share in (60, 30, 10)]
    assert shares == pytest.approx([60, 30, 10], abs=15)
    assert way == "lines" or tree.count("produce") > 0.5 * tree.count(way)


def test_short_calls_of_an_extension_lie_below_their_own_lines(pex, stacks, extension):
    tree = Tree(pex.collect(sys.executable, "-S", SPLIT, "extensions", 0.7, extension, definition=stacks), "statement")
    if "perf events are forbidden" in tree.header["method"]:
        pytest.skip("needs perf events")
    assert tree.count("library.count_down(30000)", "count_down") > 0.9 * tree.count("count_down") > 0


def test_a_deep_stack_is_whole_below_an_extension(pex, python, stacks, extension):
    """A visit copies only the innermost frames, and the rest are read later."""
    program = (
        "import ctypes, sys, time\n"
        "def descend(depth):\n"
        "    if depth: return descend(depth - 1)\n"
        "    count_to, end = ctypes.CDLL(sys.argv[1]).count_to, time.thread_time() + 0.2\n"
        "    while time.thread_time() < end: count_to(50000)\n"
        "descend(300)"
    )
    tree = Tree(pex.collect(python, "-Sc", program, extension, definition=stacks))
    if "perf events are forbidden" in tree.header["method"]:
        pytest.skip("needs perf events")
    paths = [[row["procedure"] for row in path] for path in tree.paths if path[-1]["procedure"] == "count_to"]
    assert {(path[0], path.count("descend")) for path in paths} == {("<module>", 301)}
    tree.assert_burned(200, "descend")


@pytest.mark.slow
@pytest.mark.parametrize("events", ["as allowed", "forbidden"])
def test_waiting_for_a_busy_processor_is_no_cpu_time(pex, stacks, forbidden, events):
    """The job queues for its processor in `exchange`, far longer than it runs there."""
    under = forbidden if events == "forbidden" else []
    outcome = pex.collect(sys.executable, "-S", PROGRAMS / "queues_for_processor.py", definition=stacks, under=under)
    computed_ms, exchanged_ms = json.loads(outcome.process.stdout)
    tree = Tree(outcome)
    computed, exchanged = tree.count("compute"), tree.count("exchange")
    assert exchanged / (computed + exchanged) == pytest.approx(exchanged_ms / (computed_ms + exchanged_ms), abs=0.12)
    assert 0.85 * computed_ms - tree.header["lost"] < computed + exchanged < 1.1 * (computed_ms + exchanged_ms)
    assert tree.count("exchange", column="wait_samples") > exchanged


def test_a_thread_that_wakes_among_many_sleepers_has_no_cpu_time_in_its_sleep(pex, stacks):
    """Its perf event is closed while it sleeps for long, and the next one has not seen it leave its processor."""
    program = (
        "import threading, time; from work import burn\n"
        "def nap(): time.sleep(0.1)\n"
        "for _ in range(20): threading.Thread(target=time.sleep, args=[60], daemon=True).start()\n"
        "burn(0.02); nap()\n"
        "for _ in range(5): nap()"
    )
    tree = Tree(pex.collect(sys.executable, "-Sc", program, definition=stacks, env={"PYTHONPATH": str(PROGRAMS)}))
    assert tree.count("nap") <= 12 and tree.count("nap", column="wait_samples") > 300


@pytest.mark.parametrize("prftype", ["*PGM", "*JOB"])
def test_trigger(pex, prftype):
    (pex.cwd / "layers.py").write_text(LAYERS)
    definition = pex.define(type="*PROFILE", prftype=prftype, trigger="layers.py __main__ want*")
    outcome = pex.collect(sys.executable, "-S", "layers.py", definition=definition)
    assert 50 - outcome.header["lost"] <= outcome["burn"]["samples"] <= 140
    assert not outcome.named("other")


@pytest.mark.parametrize(("prftype", "procedure"), [("*PGM", "burn"), ("*JOB", "wanted")])
def test_pgm(pex, prftype, procedure):
    (pex.cwd / "layers.py").write_text(LAYERS.replace("def other():\n    burn(0.1)", OTHER_BURNS_BY_ITSELF))
    definition = pex.define(type="*PROFILE", prftype=prftype, pgm=f"layers.py *ALL {procedure}")
    outcome = pex.collect(sys.executable, "-S", "layers.py", definition=definition)
    assert 50 - outcome.header["lost"] <= outcome["burn"]["samples"] <= 140
    assert outcome.header["misses"] >= 50 - outcome.header["lost"]
    assert not outcome.named("other")


def test_task_takes_the_names_that_python_gives(pex):
    program = (
        "import threading; from work import burn\n"
        "def chosen(): burn(0.1)\n"
        "def other(): burn(0.05)\n"
        "for name, target in [('ledger posting 1', chosen), ('other', other)]:\n"
        "    threading.Thread(name=name, target=target).start()\n"
        "other()"
    )
    definition = pex.define(type="*PROFILE", prftype="*JOB", task="LEDGER post*")
    outcome = pex.collect(sys.executable, "-c", program, definition=definition, env={"PYTHONPATH": str(PROGRAMS)})
    assert outcome["chosen"]["cum_samples"] >= 50 - outcome.header["lost"]
    assert not outcome.named("other")
    assert [row["thread"] for row in outcome.rows("--by", "thread")] == ["ledger posting 1"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children(pex, stacks, method):
    tree = Tree(
        pex.collect(sys.executable, PROGRAMS / "sampled_workers.py", method, definition=stacks), "job", "procedure"
    )
    tree.assert_burned(200, "child", "burn")
    children = [path[-1] for path in tree.paths if path[-1]["procedure"] == "child"]
    assert (len({row["pid"] for row in children}), {row["program"] for row in children}) == (2, {"sampled_workers.py"})


def test_script_that_is_over_in_50_ms(pex):
    (pex.cwd / "brief.py").write_text(LAYERS.replace("0.1", "0.025"))
    outcome = pex.collect(sys.executable, "-S", "brief.py", definition="PGMPROF")
    assert 15 - outcome.header["lost"] <= sum(row["samples"] for row in outcome.named("burn")) <= 80
    assert "few" in outcome.warnings or outcome.header["readings"] >= 100


def test_block_of_this_process(pex):
    program = (
        "import json, pex; from work import burn\n"
        "burn(0.1)\n"
        "with pex.collect('PGMPROF') as session: burn(0.1)\n"
        "print(json.dumps([session.collection.flat(), session.collection.info['lost']]))"
    )
    rows, lost = json.loads(pex.plainly(sys.executable, "-c", program, env={"PYTHONPATH": str(PROGRAMS)}).stdout)
    assert (rows[0]["procedure"], rows[0]["module"]) == ("burn", "work")
    assert 50 - lost <= rows[0]["samples"] <= 140
    assert "pex" not in {row["program"] for row in rows}


def test_source_outlives_its_file(pex):
    (script := pex.cwd / "layers.py").write_text(LAYERS)
    outcome = pex.collect(sys.executable, "-S", script, definition="PGMPROF")
    script.write_text("\n\n" + LAYERS.replace("pass", "edited()"))
    hottest = outcome.rows("--by", "statement")[0]
    assert (hottest["line"], hottest["source"]) == (5, "while time.thread_time() < end: pass")
    script.unlink()
    assert [row["source"] for row in outcome.rows("--source", "--match", "burn")] == LAYERS.splitlines()[2:5]


def test_source_that_is_edited_as_it_runs_is_not_shown(pex):
    (pex.cwd / "layers.py").write_text(f"{LAYERS}open(__file__, 'w').write('edited\\n' * 20)")
    report = pex.report(
        pex.collect(sys.executable, "-S", "layers.py", definition="PGMPROF").collection, "--by", "statement"
    )
    assert (report["rows"][0]["line"], report["rows"][0]["source"]) == (5, None)
    assert any("layers.py" in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("statement", "is_the_programs"), [("site.addsitedir('.')", False), ("exec(open('slow.pth').read())", True)]
)
def test_a_line_of_a_pth_file_is_system_code(pex, python, statement, is_the_programs):
    (pex.cwd / "slow.pth").write_text("import os; sum(range(10_000_000))\n")
    (pex.cwd / "start.py").write_text(f"import site\n{statement}\n")
    pex("run", "PGMPROF", "--quiet", "--output", "run.pex", "--", python, "-S", "start.py")
    report = pex.report("run.pex", "--by", "statement", "--charge-back")
    assert any("<string> is no file" in warning for warning in report["warnings"]) == is_the_programs
    assert (report["rows"][0]["file"] == "<string>") == is_the_programs
