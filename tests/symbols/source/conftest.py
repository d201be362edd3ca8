"""Fixtures for the tests of source indexing."""

import pytest

pytest.register_assert_rewrite("tests.symbols.source.sampled")

from tests.symbols.source.sampled import build_ledger  # noqa: E402


@pytest.fixture(scope="session")
def ledger(tmp_path_factory):
    """A debug build beside its sources, which no test may change."""
    return build_ledger(tmp_path_factory.mktemp("ledger"))


@pytest.fixture
def own_ledger(tmp_path):
    return build_ledger(tmp_path / "build")
