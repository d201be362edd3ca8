"""Starting pex and waiting for it, as the first process of a PID namespace."""

import os
import pkgutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

import pex
from pex.cli.main import main

PEX = str(Path(sys.executable).with_name("pex"))
_PATIENCE_S = 180


class Failure(Exception):
    """pex broke a promise."""


def import_pex() -> None:
    """So that a fork need not: imports would take most of a trial's time, and of its random moments."""
    for module in pkgutil.walk_packages(pex.__path__, "pex."):
        if module.name.startswith(("pex.cli.", "pex.runner.", "pex.collectors.", "pex.runtimes.", "pex.symbols.")):
            import_module(module.name)


def start_pex(arguments: Sequence[str], output: Path, errors: Path, under: Sequence[str] = ()) -> int:
    """Returns its pid. `under` is a command that runs it."""
    if pid := os.fork():
        return pid
    status: object = 1
    try:
        for number, path in enumerate((output, errors), 1):
            with path.open("wb") as file:
                os.dup2(file.fileno(), number)
        if under:
            os.execvp(under[0], [*under, PEX, *arguments])
        sys.argv = ["pex", *arguments]
        main()
    except SystemExit as end:
        status = end.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status if isinstance(status, int) else 0)


def ask_pex(*arguments: str) -> str:
    """The output of a command that has to succeed."""
    output, errors = Path("answer"), Path("complaint")
    pid = start_pex(arguments, output, errors)
    if status := wait_for_all()[pid]:
        raise Failure(f"pex {' '.join(arguments)} ended with {status}: {errors.read_text()}")
    return output.read_text()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise Failure("\n".join(["Something hangs, or has had no processor:", *_threads_left()]))
        time.sleep(0.002)


def _threads_left() -> Iterator[str]:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            for task in Path(f"/proc/{process.pid}/task").iterdir():
                ran, queued = (int(ns) / 1e9 for ns in (task / "schedstat").read_text().split()[:2])
                place = (task / "wchan").read_text()
                yield f"  {process.name()} {process.pid}/{task.name} in {place}: ran {ran:.1f} s, queued {queued:.1f} s"


def wait_for_all() -> dict[int, int]:
    """The status of each child and orphan, by pid."""
    statuses = {}

    def none_is_left() -> bool:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return True
        if pid:
            statuses[pid] = os.waitstatus_to_exitcode(status)
        return False

    wait_until(none_is_left)
    return statuses
