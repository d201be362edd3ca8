"""How to start each real server, how to make one request of it, and which function that calls exactly once."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

PORT = 18080
_AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"]
_NGINX = f"""
daemon off; worker_processes 2; pid nginx.pid; error_log stderr;
events {{}}
http {{ access_log off; server {{ listen 127.0.0.1:{PORT}; root .; }} }}
"""
_APPLICATION = """
def order_total(): return b"42"
def application(environment, start):
    start("200 OK", [])
    return [order_total()]
"""


@dataclass(frozen=True)
class Server:
    prepare: Callable[[Path], list[str]]
    """Fills an empty folder, and gives the command to run there."""
    ask: Callable[[], bool]
    """One request on a new connection. Returns whether the answer is right."""
    function: str


def _nginx(folder: Path) -> list[str]:
    (folder / "nginx.conf").write_text(_NGINX)
    (folder / "total").write_text("42")
    return ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]


def _redis(_folder: Path) -> list[str]:
    return ["redis-server", "--bind", "127.0.0.1", "--port", str(PORT), "--save", "", "--loglevel", "warning"]


def _postgresql(folder: Path) -> list[str]:
    programs = max(glob("/usr/lib/postgresql/*/bin"))
    shutil.chown(folder, "postgres")
    initialise = [*_AS_POSTGRES, f"{programs}/initdb", "-D", "data", "-A", "trust", "--no-sync"]
    subprocess.run(initialise, cwd=folder, check=True, capture_output=True, env={"PATH": os.defpath})
    options = ["-h", "127.0.0.1", "-p", str(PORT), "-k", "", "-c", "autovacuum=off", "-c", "log_min_messages=panic"]
    return [*_AS_POSTGRES, f"{programs}/postgres", "-D", "data", *options]


def _gunicorn(folder: Path) -> list[str]:
    (folder / "shop.py").write_text(_APPLICATION)
    options = ["--bind", f"127.0.0.1:{PORT}", "--workers", "3", "--log-level", "warning"]
    return [sys.executable, "-m", "gunicorn", *options, "shop:application"]


def _ask_by_http() -> bool:
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{PORT}/total") as answer:
        return bool(answer.read() == b"42")


def _exchange(*turns: tuple[bytes, bytes], farewell: bytes = b"") -> bytes:
    """Sends each message, and reads up to the end that its answer has. Returns the last answer."""
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        for message, end in turns:
            connection.sendall(message)
            answer = b""
            while not answer.endswith(end):
                if not (part := connection.recv(4096)):
                    raise ConnectionResetError
                answer += part
        connection.sendall(farewell)
    return answer


def _ask_redis() -> bool:
    return _exchange((b"ECHO 42\r\n", b"42\r\n")) == b"$2\r\n42\r\n"


def _ask_postgresql() -> bool:
    def message(kind: bytes, body: bytes) -> bytes:
        return kind + (len(body) + 4).to_bytes(4) + body

    ready = message(b"Z", b"I")
    start, query = message(b"", b"\0\3\0\0user\0postgres\0\0"), message(b"Q", b"SELECT 40 # 2\0")
    return b"\0\0\0\00242" in _exchange((start, ready), (query, ready), farewell=message(b"X", b""))


SERVERS = {
    "nginx": Server(_nginx, _ask_by_http, "ngx_http_handler"),
    "redis": Server(_redis, _ask_redis, "echoCommand"),
    "postgresql": Server(_postgresql, _ask_postgresql, "int4xor"),
    "gunicorn": Server(_gunicorn, _ask_by_http, "order_total"),
}
