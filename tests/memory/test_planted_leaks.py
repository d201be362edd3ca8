"""In real programs under load, launched or attached, the first screen and the growth report name a planted leak."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil
import pytest

from tests.command import PEX, wait_until
from tests.runtimes.native.toolchain import need

PROGRAMS = Path(__file__).with_name("programs")
LEAKED_BYTES, REQUESTS_PER_S = 20_000, 100
# Growth needs eight points in time. With all the paths of importing pandas, they are up to 0.6 s apart.
LEAST_LOAD_S = {".c": 2, ".py": 6}
NGINX = """
load_module {module};
daemon off; worker_processes 2; pid nginx.pid; error_log stderr crit;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port} reuseport; return 200; }}
}}
"""


class Server(NamedTuple):
    command: list
    source: Path
    request: bytes
    port: int
    workers: int = 1

    def ask(self, request=None):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(request or self.request)
            return connection.recv(1000)

    def answers(self):
        with suppress(OSError):
            return self.ask()


def redis(pex, built, port):
    module = built(source := PROGRAMS / "leaky_redis_module.c", "gcc -O1 -shared -fPIC")
    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--loglevel", "warning", "--loadmodule", module]
    return Server([need("redis-server"), *options], source, b"REMEMBER\r\n", port)


def nginx(pex, built, port):
    module = built(source := PROGRAMS / "leaky_nginx_module.c", "gcc -O1 -shared -fPIC")
    (pex.cwd / "nginx.conf").write_text(NGINX.format(module=module, port=port))
    as_we_are = ["-g", "user root;"] * (os.geteuid() == 0)
    command = [need("nginx"), "-p", pex.cwd, "-c", "nginx.conf", *as_we_are]
    return Server(command, source, b"GET / HTTP/1.0\r\n\r\n", port, workers=2)


def pandas(pex, built, port):
    pytest.importorskip("pandas")
    pex.env["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin outside any procedure.
    return Server([sys.executable, source := PROGRAMS / "leaky_pipeline.py", port], source, b"batch", port)


WAYS = [
    (redis, "launched"),
    (redis, "attached"),
    (nginx, "launched"),
    (nginx, "attached"),
    (pandas, "launched"),
    (pandas, "attached"),
]


@pytest.fixture
def server(request, pex, built):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return request.param(pex, built, listener.getsockname()[1])


class Load(Thread):
    """Requests on a fixed schedule, which it catches up with after any delay."""

    def __init__(self, server):
        super().__init__()
        self.server, self.served, self.is_over = server, 0, Event()

    def run(self):
        began = time.monotonic()
        while not self.is_over.wait(began + self.served / REQUESTS_PER_S - time.monotonic()):
            assert self.server.ask()
            self.served += 1

    def end(self):
        self.is_over.set()
        self.join()


def end(process):
    process.send_signal(signal.SIGSTOP)  # nginx's master would replace a worker that is killed.
    with suppress(psutil.NoSuchProcess):
        for each in psutil.Process(process.pid).children(recursive=True):
            each.kill()
    process.kill()


@pytest.mark.slow
@pytest.mark.parametrize(("server", "way"), WAYS, indirect=["server"])
def test_the_leak_is_named_by_its_line(request, pex, server, way):
    is_attached, began = way == "attached", time.monotonic()
    if is_attached:
        request.getfixturevalue("start_job")
    command = server.command if is_attached else [PEX, "run", "MEMORY", "--name", "LEAK", "-q", "--", *server.command]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(list(map(str, command)), cwd=pex.cwd, env=pex.env))
        stack.callback(end, process)
        wait_until(server.answers)
        if is_attached:
            began = time.monotonic()
            pex("start", "LEAK", "MEMORY", "--pid", process.pid)
        server.ask(b"spike" if server.source.suffix == ".py" else None)
        (load := Load(server)).start()
        stack.callback(load.end)
        # Growth must last a quarter of the time.
        time.sleep(max(LEAST_LOAD_S[server.source.suffix], 0.6 * (time.monotonic() - began)))
        served = load.served
        if is_attached:
            pex("stop", "LEAK")
            load.end()
            assert server.ask()
        else:
            load.end()
            process.send_signal(signal.SIGTERM)
            process.wait()

    lines = server.source.read_text().splitlines()
    planted = next(number for number, text in enumerate(lines, 1) if text.endswith(" planted"))
    growing = pex.report("LEAK", "--type", "growth")["rows"][0]
    assert (growing["procedure"], growing["line"], growing["jobs"]) == ("remember", planted, server.workers)
    rows = pex.report("LEAK", "--type", "heap", "--by", "statement", "--charge-back")["rows"]
    [leak] = [row for row in rows if (row["file"], row["line"]) == (str(server.source), planted)]
    assert leak["bytes"] >= served * LEAKED_BYTES
    screen = " ".join(pex.in_process("report", "LEAK").split())
    assert f"Growing: remember ({server.source.name}:{planted}" in screen
    if server.source.suffix == ".py":
        [spike] = [row for row in rows if row["procedure"] == "correlate" and row["bytes"] >= 2500 * 2500 * 8]
        assert (spike["charged_through"], spike["source"][:15]) == ("outer", "return np.outer")
