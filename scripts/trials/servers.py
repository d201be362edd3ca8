"""The command line of `scripts/servers`: exact counts and balanced books on real servers, which are left unharmed."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import psutil
from tabulate import tabulate

from trials.server_setups import SERVERS, Server

_PEX = str(Path(sys.executable).with_name("pex"))
_CLIENTS = 4
_PATIENCE_S = 180
_LARGEST_REST = 0.1
"""Of the jobs' CPU time, either way."""
_MOST_MEMORY_KEPT = 2 << 20
_COLUMNS = ["server", "how", "requests", "counted", "jobs", "unattributed", "memory", "CPU a request", "faults"]


def _pex(*arguments: object) -> str:
    return subprocess.run([_PEX, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def _serving(server: Server, under: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    """It has answered one request. At the end it must shut down as it is told."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with subprocess.Popen(
            [*under, *server.prepare(Path(folder))], cwd=folder, stdout=subprocess.DEVNULL
        ) as process:
            try:
                _await_answer(server)
                yield process
            finally:
                process.send_signal(signal.SIGTERM)
    if process.returncode:
        raise click.ClickException(f"{process.args!r} ended with status {process.returncode}.")


def _await_answer(server: Server) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(OSError):
            if server.ask():
                return
        time.sleep(0.1)
    raise click.ClickException("A server did not start.")


def _load(server: Server, requests: int) -> None:
    with ThreadPoolExecutor(_CLIENTS) as clients:
        if not all(clients.map(lambda _: server.ask(), range(requests))):
            raise click.ClickException("A server gave a wrong answer.")


def _cpu_us_for_request(server: Server, master: psutil.Process, requests: int) -> float:
    def seconds() -> float:
        time.sleep(0.2)  # For the last connections' processes to be reaped.
        return sum(sum(each.cpu_times()[:4]) for each in [master, *master.children(recursive=True)])

    before = seconds()
    _load(server, requests)
    return (seconds() - before) / requests * 1e6


def _anonymous_bytes(process: psutil.Process) -> int:
    memory = process.memory_info()
    return int(memory.rss - memory.shared)


def _judge(server: Server, collection: str, requests: int) -> tuple[list[str], list[str]]:
    """The table's cells, and what is wrong."""
    report: dict[str, Any] = json.loads(_pex("report", collection, "--flat", "--format", "json"))
    jobs = json.loads(_pex("report", collection, "--type", "task", "--format", "json"))["rows"]
    counted = sum(row["calls"] for row in report["rows"] if row["procedure"] == server.function)
    rest = report["collection"]["unattributed_cpu_us"] / sum(job["cpu_us"] or 0 for job in jobs)
    faults = ["the count"] * (counted != requests) + ["the books"] * (abs(rest) > _LARGEST_REST)
    faults += ["incomplete"] * (not report["collection"]["complete"])
    for warning in report["warnings"]:
        print(f"{collection}: {warning}", file=sys.stderr)
    return [f"{requests:,}", f"{counted:,}", f"{len(jobs):,}", f"{rest:.1%}"], faults


def _launched(name: str, requests: int) -> list[str]:
    server = SERVERS[name]
    with _serving(server, [_PEX, "run", "CALLTREE", "--quiet", "--name", f"RUN_{name}", "--"]):
        _load(server, requests - 1)
    cells, faults = _judge(server, f"RUN_{name}", requests)
    return [name, "launched", *cells, "", "", ", ".join(faults)]


def _attached(name: str, requests: int) -> list[str]:
    server, session = SERVERS[name], f"LOOK_{name}"
    with _serving(server, []) as process:
        master = psutil.Process(process.pid)
        cpu_before = _cpu_us_for_request(server, master, requests)
        memory_before = _anonymous_bytes(master)
        _pex("start", session, "CALLTREE", "--pid", master.pid)
        _load(server, requests)
        _pex("stop", session)
        memory = _anonymous_bytes(master)
        cpu = _cpu_us_for_request(server, master, requests)
    cells, faults = _judge(server, session, requests)
    faults += ["memory kept"] * (memory - memory_before > _MOST_MEMORY_KEPT)
    after = [f"{memory_before / 1e6:.1f} to {memory / 1e6:.1f} MB", f"{cpu_before:.0f} to {cpu:.0f} µs"]
    return [name, "attached", *cells, *after, ", ".join(faults)]


@click.command()
@click.argument("names", metavar="[SERVER]...", nargs=-1, type=click.Choice(list(SERVERS)))
@click.option("--requests", type=click.IntRange(2), default=4000, show_default=True, help="In each load.")
def main(names: tuple[str, ...], requests: int) -> None:
    """Launches each server under CALLTREE, and attaches to it. Memory and CPU are from before and after a session."""
    ways: list[Callable[[str, int], list[str]]] = [_launched, _attached]
    with tempfile.TemporaryDirectory() as library:
        os.environ["PEXPLORE_LIBRARY"] = library
        rows = [way(name, requests) for name in names or SERVERS for way in ways]
    print(tabulate(rows, _COLUMNS, "github", disable_numparse=True))
    sys.exit(any(row[-1] for row in rows))


if __name__ == "__main__":
    main()
