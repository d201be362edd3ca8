"""The hooks' cost is taken out of the figures."""

from statistics import median

from tests.command import PROGRAMS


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
