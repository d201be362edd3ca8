"""Fixtures for the tests of the record format."""

import pytest

from tests.records.examples import File


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return File(tmp_path_factory.mktemp("records"))
