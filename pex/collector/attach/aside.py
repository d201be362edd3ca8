"""Doing ptrace work in a child process: a thread that never stopped can be let go only by its tracer's end."""

import os
from collections.abc import Callable

from pex.collector.attach.target import CannotEnter, NotNow


def in_child(work: Callable[[], None]) -> None:
    """Raises CannotEnter if the work did, and NotNow if it failed in any other way."""
    answers, report = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work()
            os.write(report, b"+")
        except Exception as error:
            os.write(report, (b"!" if isinstance(error, CannotEnter) else b"?") + os.fsencode(str(error)))
        finally:
            os._exit(0)
    os.close(report)
    with open(answers, "rb") as stream:
        kind, message = stream.read(1), os.fsdecode(stream.read())
    os.waitpid(child, 0)
    if kind != b"+":
        raise (CannotEnter if kind == b"!" else NotNow)(message or "could not be reached")
