"""Sampling without privilege."""

import os
import shutil
from pathlib import Path

import pytest

from tests.collectors.samples.toil import Samples
from tests.users import NOBODY, pex_as_nobody

PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")


@pytest.mark.slow
@pytest.mark.skipif(int(PARANOIA.read_text()) > 2, reason="needs perf events for every user")
def test_ordinary_user(pex, start_toiler, toiler, public):
    os.chown(pex.library, NOBODY, NOBODY)
    program, output = shutil.copy(toiler, public), public / "saved.pex"
    (definition := public / "look.toml").write_text('type = "*PROFILE"\nprftype = "*JOB"')
    result = pex_as_nobody(pex, "run", definition, "--quiet", "--output", output, "--", program, "first:150", "exit:3")
    assert result.returncode == 3, result.stderr
    Samples(output).assert_burned(first=150)
    refused = pex_as_nobody(pex, "start", "LOOK", definition, "--pid", start_toiler().pid)
    assert (refused.returncode, "belongs to root" in refused.stderr) == (2, True), refused.stderr
