"""A sampled Python program does not notice, and odd programs get true samples."""

import os
import sys

import pytest

from pex.collectors.samples.collector import has_events
from tests.collectors.samples import native
from tests.collectors.samples.toil import BURN, Samples, run
from tests.command import PROGRAMS
from tests.pythons import supported_pythons
from tests.sanitized import unless_sanitized

ONE_OF_EACH_TEXT_LAYOUT = list({(each.minor == 11, each.free_threaded): each for each in supported_pythons()}.values())
PRELOADS = unless_sanitized("the runtime must be the first preloaded library")


def preloading(built, source):
    return {"LD_PRELOAD": str(built(native.PROGRAMS / source, "gcc -O2", "-shared", "-fPIC"))}


@pytest.fixture
def stacks(pex):
    return pex.define(type="*PROFILE", prftype="*JOB", mincpu=100)


@pytest.mark.slow
@pytest.mark.parametrize("sleepers", [10, 150])
def test_threads_sleep_while_one_computes(pex, stacks, sleepers):
    outcome = pex.collect(sys.executable, PROGRAMS / "computes_among_sleepers.py", sleepers, definition=stacks)
    burn, idle = outcome["burn"], outcome["idle"]
    assert 150 - outcome.header["lost"] <= burn["samples"] <= 450
    assert idle["cum_samples"] < 0.5 * burn["samples"]
    assert idle["cum_wait_samples"] > 200 * sleepers
    waits = {row["thread"]: row["wait_samples"] for row in outcome.rows("--by", "thread")}
    assert min(waits[f"idle {number}"] for number in range(sleepers)) > 100


@pytest.mark.slow
@PRELOADS
def test_code_at_the_address_of_freed_code_has_its_own_module(pex, stacks, built):
    env = preloading(built, "slow_reads.c")
    rows = pex.collect(sys.executable, "-S", PROGRAMS / "makes_modules.py", definition=stacks, env=env).rows()
    named = {(row["procedure"], row["module"]) for row in rows if row["procedure"].startswith("made")}
    assert len(named) > 20  # The slowed reads leave 90 to 300 of the 1,000.
    assert {(procedure, module) for procedure, module in named if procedure != module} == set()


def test_code_with_all_the_addresses_of_freed_code_has_its_own_names(pex, stacks):
    rows = pex.collect(sys.executable, "-S", PROGRAMS / "reuses_addresses.py", 8, 0.04, definition=stacks).rows()
    named = {(row["procedure"], row["module"]) for row in rows if row["procedure"].startswith("made")}
    assert named == {(f"made{number // 2}", f"module{(number + 1) // 2}") for number in range(8)}


@pytest.mark.slow
@PRELOADS
def test_code_that_is_replaced_in_place_while_it_is_read_has_its_own_names(pex, stacks, built):
    command = sys.executable, "-S", PROGRAMS / "reuses_addresses.py", 400, 0.002
    rows = pex.collect(*command, definition=stacks, env=preloading(built, "slow_reads.c")).rows()
    named = {(row["procedure"], row["module"]) for row in rows if row["procedure"].startswith("made")}
    assert len(named) > 20
    assert named <= {(f"made{number // 2}", f"module{(number + 1) // 2}") for number in range(400)}


def test_a_frame_whose_function_was_given_other_code_keeps_its_names(pex, stacks):
    program = "import time\ndef swapped():\n    swapped.__code__ = (lambda: 0).__code__\n    time.sleep(0.2)\nswapped()"
    row = pex.collect(sys.executable, "-Sc", program, definition=stacks)["swapped"]
    assert row["module"] == "__main__" and row["wait_samples"] > 100


@PRELOADS
@pytest.mark.parametrize("language", ["python", "native"])
def test_threads_are_sampled_without_schedstat(pex, built, toiler, language):
    if language == "native" and not has_events():
        pytest.skip("needs perf events")
    program = f"{BURN}\nimport threading\nthreading.Thread(target=burn).start()"
    command = [sys.executable, "-Sc", program] if language == "python" else [toiler, "first:200"]
    samples = run(pex, *command, env=preloading(built, "no_schedstat.c"))
    samples.assert_burned(**{"burn" if language == "python" else "first": 200})


@pytest.mark.slow
def test_recursion_200_000_deep_is_cut_and_labelled(pex, stacks):
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "burns_deep_down.py", definition=stacks)
    assert outcome["burn"]["samples"] >= 100 - outcome.header["lost"] - outcome.header["discarded"]
    assert outcome["(outer frames)"]["cum_samples"] >= outcome["burn"]["samples"] > 0


@pytest.mark.parametrize("python", ONE_OF_EACH_TEXT_LAYOUT, ids=lambda python: python.label)
def test_odd_names_under_the_c_locale(pex, python):
    script = pex.cwd / os.fsdecode("папка ".encode() + b"\xff") / os.fsdecode("счёт".encode() + b"\xff.py")
    script.parent.mkdir()
    script.write_text(
        "import threading, time\n"
        "def привет():\n"
        "    while time.thread_time() < 0.08: 'ёж'\n"
        "threading.Thread(target=привет, name='нить é 🧵').start()\n"
        "print(ascii(__file__))",
        "utf-8",
    )
    outcome = pex.unnoticed(
        python, "-S", script, definition=pex.define(type="*PROFILE", mincpu=20), env={"LC_ALL": "C"}
    )
    row = outcome.rows("--by", "thread,statement", "--match", "привет")[0]
    assert row["file"].endswith("папка \\xff/счёт\\xff.py")
    assert (row["thread"], row["source"]) == ("нить é 🧵", "while time.thread_time() < 0.08: 'ёж'")
    text = pex("report", outcome.collection, "--source", env={"LC_ALL": "C"}).stdout
    assert "привет".encode() in text.encode("utf-8", "strict")


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["-X", "dev", "-W", "error", "looks_around.py", "--", "-x"],
        ["pickles_own_class.py"],
        ["starts_children.py", sys.executable],
        ["forks_among_threads.py"],
        ["closes_descriptors.py"],
    ],
    ids=lambda arguments: next(word for word in arguments if word.endswith(".py")),
)
def test_program_does_not_notice(pex, stacks, arguments):
    command = [PROGRAMS / word if word.endswith(".py") else word for word in arguments]
    assert Samples(pex.unnoticed(sys.executable, *command, definition=stacks).collection).info["samples"] > 0


@pytest.mark.parametrize(("end", "status"), [("exec", 4), ("interrupt", 130), ("segv", 139)])
def test_however_it_ends(pex, stacks, end, status):
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "ends_badly.py", end, status=status, definition=stacks)
    samples = Samples(outcome.collection)
    assert samples.ms("g") >= 15 - samples.info["lost"]
