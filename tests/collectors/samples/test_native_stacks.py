"""Stacks of native code that has no frame pointers, and the hazards of sampling it."""

import shutil

import pytest

from tests.collectors.samples.native import PROGRAMS, build, paths, sample, totals, usual_callers
from tests.runtimes.native.toolchain import PROGRAMS as COUNTED_PROGRAMS
from tests.runtimes.native.toolchain import compile_to


@pytest.mark.slow
def test_stacks_lead_through_the_vdso_signals_and_frames_of_unknown_size(pex):
    collection = sample(pex, build(pex.cwd, "odd_frames.c"), prftype="*JOB")
    running, waiting = paths(pex, collection), paths(pex, collection, "wait_samples")
    for procedure in ("in_vdso", "through_stub", "with_alloca", "recurses"):
        callers = usual_callers(running, procedure)
        assert (callers[0], callers[-1]) == ("_start", "main"), procedure
    assert "main" not in usual_callers(running, "before_main")
    callers = usual_callers(running, "handler")
    assert {"main", "signalled"} <= set(callers)
    assert callers[-1] == "__restore_rt"
    assert any(stack.count("recurses") == 301 and "main" in stack for stack in running)
    assert usual_callers(running, "strlen")[-1] == "through_stub"
    asleep = {stack: count for stack, count in waiting.items() if "usleep" in stack}
    assert usual_callers(asleep, "with_alloca")[-1] == "main"
    assert "signalled" in usual_callers(asleep, "handler")


def test_a_stack_leads_through_assembler_with_no_rules(pex):
    stacks = paths(pex, sample(pex, build(pex.cwd, "bare_assembler.c"), prftype="*JOB"))
    assert usual_callers(stacks, "bare_inner")[-3:] == ("main", "calls_assembler", "bare_outer")


def test_one_function_computes_while_another_waits_on_a_lock(pex):
    program = build(pex.cwd, COUNTED_PROGRAMS / "computes_and_waits.c")
    rows = pex.report(sample(pex, program, prftype="*JOB"))["rows"]
    cpu, wait = totals(rows, "cum_samples"), totals(rows, "cum_wait_samples")
    assert cpu["computes"] > 0.7 * totals(rows).total()
    assert cpu["waits"] < 0.1 * cpu["computes"]
    assert wait["waits"] > 0.4 * cpu["computes"]


def test_threads_that_fall_asleep_in_code_that_was_just_loaded(pex):
    library = compile_to(pex.cwd / "sleeper.so", PROGRAMS / "loads_sleepers.c", "gcc -O2 -shared -fPIC")
    copies = [shutil.copy(library, pex.cwd / f"sleeper{number}.so") for number in range(30)]
    program = compile_to(pex.cwd / "loads_sleepers", PROGRAMS / "loads_sleepers.c", "gcc -O2", "-ldl")
    rows = pex.report(sample(pex, program, *copies, prftype="*JOB"))["rows"]
    waits = totals([row for row in rows if row["procedure"] == "sleeps"], "cum_wait_samples", "program")
    assert set(+waits) == {copy.name for copy in copies}


@pytest.mark.slow
@pytest.mark.parametrize(("source", "busy"), [("never_retries.c", "main"), ("large_fork.c", "in_child")])
def test_sleeps_are_not_interrupted_and_a_large_process_forks(pex, source, busy):
    program = build(pex.cwd, source)
    outcome = pex.unnoticed(program, definition=pex.define(type="*PROFILE", interval=0.2))
    assert outcome.process.stdout in ("0 interrupted\n", "0\n1\n2\n3\n")
    assert totals(outcome.rows())[busy] > 0
