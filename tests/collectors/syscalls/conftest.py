"""The two methods of counting, and the programs that they are tried on."""

from pathlib import Path

import pytest

from pex.collectors.syscalls.collector import best_method
from pex.collectors.syscalls.methods import Method
from pex.library import Library


def use(pex, method):
    if method is Method.TRACEPOINT and best_method() is not method:
        pytest.skip("needs the privilege for the kernel's tracepoints")
    pex.env["PEXPLORE_SVC"] = method.value
    return method


@pytest.fixture(autouse=True)
def shared_plans(pex, tmp_path_factory):
    """The C library is planned once for all tests."""
    plans = tmp_path_factory.getbasetemp() / "svc-plans"
    plans.mkdir(0o700, exist_ok=True)
    pex.library.mkdir(0o700)
    Library(pex.library).plans.symlink_to(plans)


@pytest.fixture(params=Method)
def method(request, pex):
    return use(pex, request.param)


@pytest.fixture
def tracepoint(pex):
    use(pex, Method.TRACEPOINT)


@pytest.fixture
def counting(pex):
    """A definition."""
    return pex.define(type="*PROFILE", prftype="*JOB", svc=True)


@pytest.fixture
def program(built):
    return lambda name, *options: built(Path(__file__).with_name("programs") / name, "gcc -O2", *options)
