"""Connects, accepts, sends and receives, all over loopback."""

import errno
import socket
import sys
from collections import Counter

import pytest

from tests.collectors.events.straced import Strace, figures
from tests.collectors.events.traced import PROGRAMS


@pytest.mark.parametrize(
    ("version", "host", "build"), [(4, "127.0.0.1", "gcc -O0"), (6, "[::1]", "gcc -O2 -D_FORTIFY_SOURCE=2")]
)
def test_every_call(traced, built, pex, version, host, build):
    if version == 6:
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("needs IPv6 on loopback")
    trace = traced(built(PROGRAMS / "sockets.c", build), version, cmnevt="*ALL")
    ports = zip(["tcp", "tcp", "udp", "udp"], (pex.cwd / "ports").read_text().split(), strict=True)
    server, client, taker, giver = (f"{protocol} {host}:{port}" for protocol, port in ports)
    assert figures(trace.of(procedure="tcp")) == [
        ("connect", server, None, None),
        ("accept", client, None, None),
        ("send", server, 1, None),
        ("receive", client, None, None),
        ("receive", client, 1, None),
        *[event for size in (2, 3, 4) for event in [("send", server, size, None), ("receive", client, size, None)]],
        ("receive", client, None, errno.ECONNRESET),
    ]
    assert [event[:3] for event in figures(trace.of(procedure="udp"))] == [
        *[("send", taker, 5), ("receive", giver, 5), ("send", taker, 6), ("receive", "udp", 6)],
        *[("send", taker, 7), ("send", taker, 8), ("receive", giver, 7), ("receive", giver, 8)],
    ]
    assert {event.procedure for event in trace.events} == {"tcp", "udp"}
    assert [event.bytes for event in trace.of(duration_ns=None)] == [8, 8]
    assert b"secret" not in trace.path.read_bytes()


def test_asyncio_against_strace(traced, tmp_path):
    strace = Strace(tmp_path)
    command = *strace.command, sys.executable, "-IS", PROGRAMS / "echoes.py"
    trace = traced(*command, compare=False, cmnevt="*ALL", pgm="echoes")
    # As it starts, strace forks a child to try ptrace on and kills it. That death may be in the trace too.
    (pid,) = (job.pid for job in trace.collection.jobs if job.name == "echoes.py")
    assert Counter((kind, peer[:3], *rest) for kind, peer, *rest in figures(trace.of(pid=pid))) == strace.sockets()
    assert len(trace.of("connect")) == len(trace.of("accept")) == 3
    for kind in ("send", "receive"):
        assert sum(event.bytes for event in trace.of(kind)) == 1_800_004


def test_a_refusal_and_a_wait_that_never_ends(traced, python, pex):
    trace = traced(python, "-IS", PROGRAMS / "hangs_up.py", status=137, cmnevt="*ALL", pgm="hangs_up")
    server = f"tcp 127.0.0.1:{int((pex.cwd / 'ports').read_text())}"
    assert [(e.event, e.procedure, e.bytes, e.value, e.duration_ns is not None) for e in trace.of(object=server)] == [
        ("connect", "refused", None, None, True),
        ("connect", "refused", None, errno.ECONNREFUSED, False),
        ("connect", "talks", None, None, True),
        ("send", "talks", 5, None, True),
        ("receive", "talks", None, None, False),
    ]
