"""Making plans from sound and damaged files, and keeping them."""

import random
import shutil
import subprocess
import sys
import threading

import pytest

from pex.abi.plan import PlanHeader, Refusal
from pex.symbols.patching import assembly as planner
from pex.symbols.patching.assembly import make_plan
from pex.symbols.patching.cache import plan_for
from tests.runtimes.native.toolchain import BUILDS, compile_to


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("planned") / "program", "reads_its_stack.c")


def refusal_of(plan):
    return PlanHeader.from_buffer_copy(plan.image).refusal


@pytest.mark.parametrize("build", BUILDS)
def test_functions_that_read_their_return_address_are_skipped(tmp_path, build):
    plan = make_plan(compile_to(tmp_path / "program", "reads_its_stack.c", build), None, "program")
    assert {name for name, _, _ in plan.skipped} == {"show_caller", "caller", *["caller_by_jumping"] * ("-O2" in build)}


def test_a_plan_is_made_once_unless_the_cache_is_damaged(tmp_path, program, monkeypatch):
    made = []
    monkeypatch.setattr(planner, "make_plan", lambda *arguments: made.append(make_plan(*arguments)) or made[-1])
    cache = tmp_path / "plans"
    images = [plan_for(program, None, "program", cache).image for _ in range(2)]
    assert len(made) == 1
    [entry] = cache.iterdir()
    for damaged in (entry.read_bytes()[:-1], b"", b"null\n", b'[[], 0, {"odd": 1}]\n'):
        entry.write_bytes(damaged)
        images.append(plan_for(program, None, "program", cache).image)
    assert (len(made), set(images)) == (5, {made[0].image})


def test_a_runner_that_can_start_no_thread_makes_the_same_plan(tmp_path, program, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    with_thread = make_plan(shutil.copy(program, tmp_path / "one"), None, "program")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert b"reads_its_stack.c" in with_thread.image
    assert make_plan(shutil.copy(program, tmp_path / "other"), None, "program") == with_thread


def test_a_cached_plan_does_not_wait_for_numpy():
    modules = "pex.runtimes.native.requests, pex.symbols.patching.cache"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'numpy' not in sys.modules"], check=True)


@pytest.mark.parametrize("content", [b"", b"#!/bin/sh\n", b"\x7fELF" + bytes(100)])
def test_what_is_no_program_is_refused(tmp_path, content):
    (tmp_path / "odd").write_bytes(content)
    assert refusal_of(make_plan(tmp_path / "odd", tmp_path, "odd")) == Refusal.REFUSE_OBJECT


def test_damage_never_raises(tmp_path, program):
    """The loader reads no section headers, so a program runs whatever they hold."""
    sound, chance, refusals = program.read_bytes(), random.Random(1), set()
    copy = shutil.copy(program, tmp_path / "damaged")
    for _ in range(150):
        damaged = bytearray(sound)
        for _ in range(6):
            damaged[-chance.randrange(1, chance.choice([2500, len(sound)]))] = chance.randrange(256)
        copy.write_bytes(damaged)
        refusals.add(refusal_of(make_plan(copy, tmp_path, "damaged")))
    assert refusals == {0, Refusal.REFUSE_OBJECT}
