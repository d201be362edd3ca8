"""Fixtures for the tests of native programs."""

import subprocess

import pytest

pytest.register_assert_rewrite("tests.runtimes.native.figures", "tests.runtimes.native.server")

from tests.runtimes.native.figures import Figures  # noqa: E402
from tests.runtimes.native.server import Server  # noqa: E402


@pytest.fixture
def profile(pex):
    """Collects a call tree, or what these keys ask for, and checks that the command behaves as it does without."""

    def run(*command, status=0, env=None, **keys):
        definition = pex.define(**{"type": "*STATS", "dtaorg": "*HIER", **keys})
        outcome = pex.unnoticed(*command, definition=definition, status=status, env=env, stdin=subprocess.DEVNULL)
        return Figures(outcome.collection)

    return run


@pytest.fixture
def serve(pex, built):
    servers = []

    def start(*under, source="busy_server.c", build="gcc -O2", arguments=()):
        servers.append(Server(pex, [*under, built(source, build), *arguments]))
        return servers[-1]

    yield start
    for server in servers:
        with server.popen:
            server.popen.terminate()
