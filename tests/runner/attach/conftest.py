"""Fixtures for the tests of attaching."""

import pytest

from tests.runner.attach.job import PROGRAMS


@pytest.fixture
def job(start_job):
    return start_job()


@pytest.fixture
def load_c(compile_c):
    """Builds one of programs/*.c, and has a job load it as `c`."""

    def load(job, name, *options):
        library = compile_c(f"lib{name}.so", "-shared", "-fPIC", "-O2", PROGRAMS / f"{name}.c", *options)
        job(f"load({str(library)!r})")

    return load
