"""Fixtures for jobs that pex did not start."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.runner.attach.job import PROGRAMS, Job

_INIT = "import signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); print(flush=True); sys.stdin.read()"


@pytest.fixture
def start_job(pex):
    """Starts jobs, which end with the test."""
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()) > (2 if os.geteuid() == 0 else 0):
        pytest.skip("needs permission to ptrace: root, or kernel.yama.ptrace_scope=0")
    jobs = []

    def start(*arguments, **options):
        jobs.append(Job(pex, *arguments, **options))
        return jobs[-1]

    yield start
    for job in jobs:
        job.close()


@pytest.fixture
def unshare():
    """The start of a command that makes namespaces. An ordinary user is root inside them."""
    command = ["unshare", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run(["env", *command, "-pf", "--mount-proc", "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, and root or user namespaces")
    return command


@pytest.fixture
def namespace(pex, unshare):
    """A PID namespace that every later pex command runs in. This is the start of a command that runs there."""
    command = [*unshare, "-pf", "--mount-proc", "--kill-child", sys.executable, "-S", "-c", _INIT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        [init] = psutil.Process(holder.pid).children()
        as_user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        enter = ["nsenter", f"--target={init.pid}", *as_user, "--pid", "--mount", f"--wd={pex.cwd}"]
        pex.plainly = partial(pex.plainly, *enter)
        yield enter
        pex.clean_up()


@pytest.fixture
def start_named(pex, namespace, start_job):
    """Starts a job in the namespace, as a script of this name."""

    def start(name, *arguments, under=()):
        if not (script := pex.cwd / name).exists():
            script.write_bytes((PROGRAMS / "servant.py").read_bytes())
        return start_job(*arguments, script=script, under=[*namespace, *under])

    return start
