"""The hooks' cost is taken out of the figures."""

import subprocess
from statistics import median

import pytest

from tests.command import PROGRAMS
from tests.runtimes.native.toolchain import need


def test_tiny_calls_keep_their_unprofiled_share(pex, python):
    """The bound leaves room for a loaded machine."""
    errors, uncorrected_errors = [], []
    for _ in range(3):
        true_share = float(pex.plainly(python, PROGRAMS / "tiny_calls.py").stdout)
        outcome = pex.collect(python, PROGRAMS / "tiny_calls.py")
        assert outcome.calls("add") == 2_000_000
        calls_us, inline_us = outcome["through_calls"]["cum_cpu_us"], outcome["inline"]["cum_cpu_us"]
        errors.append(calls_us / (calls_us + inline_us) - true_share)
        uncorrected_errors.append(float(outcome.process.stdout) - true_share)
    assert abs(median(errors)) < min(0.2, median(uncorrected_errors)), (errors, uncorrected_errors)


@pytest.mark.parametrize("dtaorg", ["*HIER", "*FLAT"])
def test_a_native_call_that_hides_its_hook_keeps_its_time(pex, built, dtaorg):
    """To subtract the hooks' cost from such calls would leave them next to nothing."""
    program, definition = built(PROGRAMS / "tiny_calls.c", "gcc -O2"), pex.define(type="*STATS", dtaorg=dtaorg)
    errors, callee_shares = [], []
    for _ in range(3):
        true_share = float(pex.plainly(program).stdout)
        outcome = pex.collect(program, definition=definition)
        assert (outcome.calls("add"), outcome["add"]["inline_estimated"]) == (2_000_000, True)
        assert not outcome["without_calls"]["inline_estimated"]
        calls_us, inline_us = outcome["through_calls"]["cum_cpu_us"], outcome["without_calls"]["cum_cpu_us"]
        errors.append(calls_us / (calls_us + inline_us) - true_share)
        callee_shares.append(outcome["add"]["cum_cpu_us"] / calls_us)
    assert abs(median(errors)) < 0.2, errors
    assert median(callee_shares) > 0.5, callee_shares


@pytest.mark.slow
def test_patching_a_large_program_is_overhead(pex):
    """cc1plus is called while the agent is still setting up. With no input, patching is half of its CPU time."""
    compiler = subprocess.check_output([need("g++"), "-print-prog-name=cc1plus"], text=True).strip()
    header = pex.collect(compiler, "-quiet", "/dev/null", "-o", "/dev/null").header
    assert header["unattributed_cpu_us"] < header["overhead_removed_us"] / 2
