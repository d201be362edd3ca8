"""The agent opens nothing in the descriptor table of a job that has threads."""

import pytest

from tests.command import PROGRAMS

THREADS = 40 * 8 + 2


@pytest.fixture
def program(compile_c):
    return compile_c("watches", "-pthread", PROGRAMS / "watches_descriptors.c")


@pytest.mark.parametrize("definition", ["CALLTREE", "LOCKTRACE"])
def test_another_thread_always_gets_the_lowest_number(pex, program, definition):
    outcome = pex.unnoticed(program, definition=definition, input="")
    assert outcome.process.stdout == "0\n"
    assert outcome.header["complete"]


def test_the_threads_that_open_files_are_not_in_a_trace(pex, program):
    definition = pex.define(
        type="*TRACE", trctype=["*SLTEVT"], sltevt="*YES", basevt=["*SWITCH", "*FORK", "*EXIT"], faultevt="*ALL"
    )
    outcome = pex.collect(program, definition=definition, input="")
    events = outcome.rows("--type", "trace", "--top", "100000")
    assert len({event["tid"] for event in events if event["job"] == "watches"}) == THREADS
