"""A program that shuts itself into a seccomp sandbox."""

import re

from pex.abi.libraries import PACKAGE
from tests.command import PROGRAMS
from tests.sanitized import unless_sanitized


@unless_sanitized("the runtime makes system calls of its own")
def test_a_tight_sandbox_does_not_kill_it_for_our_system_calls(pex, compile_c):
    outcome = pex.unnoticed(compile_c("sandboxed", PROGRAMS / "enters_sandbox.c"), "tight")
    assert outcome.process.stdout == "before\nafter\n"
    assert (outcome.calls("before"), outcome.calls("after")) == (1, 0)
    assert "seccomp sandbox" in outcome.warnings


@unless_sanitized("the runtime reads the clock")
def test_a_job_that_turns_off_the_time_stamp_counter_is_not_killed(pex, compile_c):
    outcome = pex.unnoticed(compile_c("uncounted", PROGRAMS / "stops_counter.c"))
    assert (outcome.process.stdout, outcome.calls("before")) == ("done\n", 1)
    assert "time stamp counter" in outcome.warnings
    assert "`syscall` instruction" not in outcome.warnings


def test_a_sandbox_that_allows_our_system_calls_is_followed_into(pex, compile_c):
    outcome = pex.unnoticed(compile_c("sandboxed", PROGRAMS / "enters_sandbox.c"))
    assert (outcome.calls("before"), outcome.calls("after")) == (1, 1)
    outcome.assert_whole()


def test_a_filter_is_judged_by_every_system_call_that_the_agent_makes():
    sources = [path for path in PACKAGE.rglob("*.[ch]") if "recorder" not in path.relative_to(PACKAGE).parts]
    made = {call for source in sources for call in re.findall(r"(?<!define )KERNEL\((\w+)", source.read_text())}
    lists = (PACKAGE / "agent/interposers/sandbox.c").read_text()
    lists += "".join(re.findall(r"#define ARCH_\w+_CALLS .*\n", (PACKAGE / "arch/x86_64/syscalls.h").read_text()))
    # The agent asks about a shadow stack as the program starts, before the program can install a filter. It opens a
    # perf event (see test_overhead_profile.py), unshares, and calls mincore only where there is no filter.
    assert made - set(re.findall(r"SYS_(\w+)", lists)) == {"arch_prctl", "mincore", "perf_event_open", "unshare"}
