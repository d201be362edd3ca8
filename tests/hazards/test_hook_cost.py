"""The hooks' cost is taken out of the figures."""

from statistics import median

from tests.command import PROGRAMS


def test_tiny_calls_keep_their_unprofiled_share(pex, python):
    """The bound leaves room for a loaded machine. Uncorrected hooks miss it."""
    errors = []
    for _ in range(3):
        true_share = float(pex.plainly(python, PROGRAMS / "tiny_calls.py").stdout)
        outcome = pex.collect(python, PROGRAMS / "tiny_calls.py")
        calls_us, inline_us = outcome["through_calls"]["cum_cpu_us"], outcome["inline"]["cum_cpu_us"]
        errors.append(calls_us / (calls_us + inline_us) - true_share)
        assert outcome.calls("add") == 2_000_000
        assert outcome.header["overhead_removed_us"] > 2_000
    assert abs(median(errors)) < 0.2, errors
