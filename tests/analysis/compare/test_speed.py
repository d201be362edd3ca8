"""The machine's speed: how it is measured, and what the gate makes of it."""

import json
import sys

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from pex.model.speed import Speed
from pex.records.reader import read_collection
from pex.render.comparison import verdict
from tests.analysis.build import MS, call, collection, job, native
from tests.analysis.compare.test_gate import STEADY, failing
from tests.analysis.fleet import fleet


def timed(machine, *calls, spread=0):
    """`machine` is how long the fixed work took, against its usual time."""
    cpu_ns, work_ps = sum(each.inline["cpu"] for each in calls), round(500_000 * machine)
    speed = Speed(cpu_ns, work_ps, round(work_ps * (1 + spread**2)))
    return collection(*calls, speed=speed, jobs=[job(usage={"cpu": cpu_ns})])


def stages(machine, code, first=1, **more):
    calls = (call(name, cpu=100 * machine * code * (first if name == "a" else 1)) for name in STEADY)
    return timed(machine, *calls, **more)


@pytest.mark.parametrize("machine", [0.55, 1, 1.8])
def test_code_is_judged_at_the_same_speed_of_the_machine(machine):
    assert failing(stages(1, 1), stages(machine, 1)) == []
    assert failing(stages(1, 1), stages(machine, 1.3))[-1] == "total"
    assert failing(stages(1, 1), stages(machine, 1, first=1.7))[0] == "a"


def test_the_verdict_gives_the_rise_that_was_judged():
    found = compare(stages(1, 1), stages(0.5, 1.4), Query(), None, Gate(10))
    assert (found.speed, found.total.percent) == (0.5, -30)
    assert verdict(found).endswith("the total (+50.0%), at the same speed of the machine.")


def test_exact_makes_no_allowance():
    assert failing(stages(1, 1), stages(1.2, 1), exact=True) == [*STEADY, "total"]


def test_a_row_may_have_met_the_slow_stretch_of_an_unsteady_machine():
    base = stages(1, 1)
    calls = [call(name, cpu=170 if name == "a" else 100) for name in STEADY]
    assert failing(base, timed(1.08, *calls, spread=0.25)) == []
    assert failing(base, timed(1, *calls)) == ["a"]


def test_waits_are_not_scaled():
    base, new = (timed(machine, call("a", cpu=10 * machine, wait=wait)) for machine, wait in ((1, 900), (1.8, 1300)))
    assert failing(base, new, "elapsed") == failing(base, new, "wait") == ["a", "total"]


def test_a_native_loop_need_not_gain_from_a_faster_machine():
    base, new = (timed(machine, call(native("spin"), cpu=900)) for machine in (1.8, 1))
    found = compare(base, new, Query(), None, Gate(10))
    assert not found.failed and "can hide a slowdown" in found.warnings[0]
    base, new = (timed(machine, call(native("step"), cpu=900, calls=10**6)) for machine in (1.8, 1))
    assert failing(base, new) == ["step", "total"]


def test_without_a_stored_speed_nothing_is_put_down_to_the_machine():
    old = collection(*(call(name, cpu=100) for name in STEADY))
    found = compare(old, stages(1.6, 1), Query(), None, Gate(10))
    assert found.failed and found.speed == 1 and "not measured in the base run" in found.warnings[0]


def test_merged_runs_have_the_speed_at_which_their_work_takes_their_time():
    merged = fleet(stages(1, 1), stages(2, 1))
    assert (merged.speed.cpu_ns, merged.speed.work_ps) == (2400 * MS, 750_000)
    assert fleet(stages(1, 1), collection(call("a", cpu=1))).speed is None


LOOP = "import time\nend = time.process_time() + 0.4\nwhile time.process_time() < end: {}"


@pytest.mark.slow
def test_readings_cover_the_cpu_time_with_hooks_and_without(pex):
    speeds = []
    for definition, step in (("CALLTREE", "(lambda: 0)()"), ("CALLTREE", "pass"), ("PGMPROF", "pass")):
        options = ("-q", "--output", "run.pex", "--replace")
        pex("run", definition, *options, "--", sys.executable, "-S", "-c", LOOP.format(step))
        made = read_collection(pex.cwd / "run.pex")
        assert made.speed.cpu_ns == pytest.approx(made.jobs[0].usage["cpu"], rel=0.3)
        speeds.append(made.speed.work_ps)
    assert max(speeds) < 3 * min(speeds)  # The agent and the runner time the same work, in the same unit.


def test_a_program_that_became_slower_throughout(pex):
    stage = "def stage{0}():\n    for _ in range(int(sys.argv[1])): pass\nstage{0}()\n"
    (pex.cwd / "app.py").write_text("import sys\n" + "".join(map(stage.format, range(6))))
    for name, turns in (("base", 1_500_000), ("new", 2_700_000)):
        pex("run", "CALLTREE", "-q", "--name", name, "--", sys.executable, "-S", "app.py", turns)
    data = json.loads(pex("compare", "base", "new", "--fail-over", "10", "--format", "json", status=1).stdout)
    assert data["total"]["failed"] and not data["defects"]


def test_a_slower_machine_does_not_excuse_long_calls_in_silence():
    for symbol in ("pack", native("spin")):
        base, new = (timed(machine, call(symbol, cpu=cpu)) for machine, cpu in ((1, 900), (1.5, 1300)))
        found = compare(base, new, Query(), None, Gate(10))
        assert not found.failed and "cannot show a rise in the total of less than" in found.warnings[0]
    base, new = (timed(machine, call("step", cpu=cpu, calls=10**6)) for machine, cpu in ((1, 900), (1.5, 1300)))
    assert compare(base, new, Query(), None, Gate(10)).warnings == []


@pytest.mark.parametrize(("cpu", "is_doubted"), [(740, True), (1000, False)])
def test_a_failure_says_when_time_in_c_functions_would_explain_it(cpu, is_doubted):
    found = compare(timed(1.7, call("pack", cpu=900)), timed(1, call("pack", cpu=cpu)), Query(), None, Gate(10))
    assert found.regressed and any("builtins = true" in warning for warning in found.warnings) == is_doubted
