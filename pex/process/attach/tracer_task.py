"""Doing ptrace work in a task that then ends: a thread that never stopped can be let go only by its tracer's end."""

import os
import threading
import time
from collections.abc import Callable

from pex.process.attach.target import CannotEnter, NotNow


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


def on_thread(work: Callable[[], None]) -> None:
    """As `in_child`, for a job that this process has launched: Yama lets its ancestors trace it, not their children.

    No other thread may wait for children meanwhile, as it would be told of the job's stops.
    """
    failures: list[Exception] = []

    def attempt() -> None:
        try:
            work()
        except Exception as error:
            failures.append(error)

    tracer = threading.Thread(target=attempt, daemon=True)
    try:
        tracer.start()
    except RuntimeError:  # There is a limit on threads or memory.
        in_child(work)
        return
    tracer.join()
    while os.path.exists(f"/proc/self/task/{tracer.native_id}"):  # `join` returns before the kernel lets the job go.
        time.sleep(0.0001)
    for error in failures:
        raise error if isinstance(error, CannotEnter) else NotNow(str(error))
