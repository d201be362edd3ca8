"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from glob import glob

import pytest

from tests.command import wait_until


@pytest.fixture(scope="session")
def postgresql():
    """Its port. The user `postgres` needs no password."""
    if not (programs := max(glob("/usr/lib/postgresql/*/bin"), default=None)):
        pytest.skip("needs PostgreSQL's server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        how = {"cwd": folder, "env": {"PATH": os.defpath}, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "postgres")
            how["user"] = "postgres"
        initialise = [f"{programs}/initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initialise, check=True, **how)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen([f"{programs}/postgres", "-D", "data", "-F", "-k", "", *address], **how) as server:
            try:
                wait_until(
                    lambda: not subprocess.run([f"{programs}/pg_isready", "-U", "postgres", *address], **how).returncode
                )
                yield port
            finally:
                server.send_signal(signal.SIGQUIT)
