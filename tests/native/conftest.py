"""Fixtures for the tests of native programs."""

import pytest

pytest.register_assert_rewrite("tests.native.figures")

from tests.native.figures import Profiler  # noqa: E402
from tests.native.toolchain import Toolchain  # noqa: E402


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return Toolchain(tmp_path_factory.mktemp("built"))


@pytest.fixture
def profile(pex):
    return Profiler(pex)
