"""The agent leaves the C library's spare static TLS to the job."""

import os
import struct
import subprocess

import pytest

from pex.process.agent import AGENT
from tests.command import PROGRAMS
from tests.runner.attach.job import refusal, stop

PT_TLS = 7


@pytest.fixture
def library_of(built):
    return lambda size: built(PROGRAMS / "takes_static_tls.c", f"gcc -shared -fPIC -DSIZE={size}")


@pytest.fixture
def loader(built, start_job):
    """Starts a job that loads a library at once, and another when it is told to. `start_job` checks for ptrace."""
    jobs = []

    def start(first, second, **options):
        command = [built(PROGRAMS / "loads_static_tls.c"), first, second]
        jobs.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options))
        return jobs[-1] if jobs[-1].stdout.readline() == "loaded\n" else None

    yield start
    for job in jobs:
        with job:
            job.kill()


def test_the_agent_takes_four_words():
    image = AGENT.read_bytes()
    headers_at, count = struct.unpack_from("<32xQ16xH", image)
    segments = [struct.unpack_from("<I36xQQ", image, headers_at + 56 * index) for index in range(count)]
    [(size, alignment)] = [segment[1:] for segment in segments if segment[0] == PT_TLS]
    assert size <= 32
    assert alignment <= 8


@pytest.mark.parametrize("sizes", [(1, 1400), (1400, 1)], ids=["attached first", "loaded first"])
def test_a_library_that_needs_most_of_it(pex, loader, library_of, sizes):
    job = loader(*map(library_of, sizes))
    pex("start", "LOOK", "CALLTREE", "--pid", job.pid)
    assert job.communicate("\n")[0] == "loaded\n"
    assert stop(pex).calls("dlopen") == 1


def test_a_job_with_none_left_is_told_the_cure(pex, loader, library_of):
    fits, too_large = 1024, 2048
    while too_large - fits > 16:
        size = (fits + too_large) // 2
        fits, too_large = (size, too_large) if loader(library_of(size), "libc.so.6") else (fits, size)
    job = loader(library_of(fits), "libc.so.6")
    message = refusal(pex, "start", "LOOK", "CALLTREE", "--pid", job.pid)
    assert "static TLS" in message
    assert job.communicate("\n")[0] == "loaded\n"
    [cure] = [word.split("=", 1) for word in message.split() if word.startswith("GLIBC_TUNABLES=")]
    job = loader(library_of(fits), "libc.so.6", env={**os.environ, cure[0]: cure[1]})
    pex("start", "LOOK", "CALLTREE", "--pid", job.pid)
