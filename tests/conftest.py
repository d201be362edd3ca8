"""Fixtures that every part of the suite uses."""

import pytest

from tests.command import Pex


@pytest.fixture
def pex(tmp_path):
    """The installed `pex` command, with an empty library and working directory of its own."""
    runner = Pex(tmp_path)
    yield runner
    runner.clean_up()
