"""Bringing the agent into a program whose root directory offers no path to it.

The job leaves the agent's library open, and preloads /proc/self/fd/N. pex traces it from just before the exec until the
loader fails to open that path, and gives the loader N as the result.
"""

import threading
from contextlib import suppress
from itertools import islice
from queue import SimpleQueue

from pex.arch.current import syscalls
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import ExecTracee

_MOST_STOPS = 20_000
_CLOSE, _OPENAT = syscalls.NUMBERS["close"], syscalls.NUMBERS["openat"]


def escort(tid: int, descriptor: int) -> threading.Thread:
    """Returns the tracing thread, whose end lets the job go. Raises OSError if the job cannot be traced."""
    outcome: SimpleQueue[OSError | None] = SimpleQueue()

    def trace() -> None:
        try:
            tracee = ExecTracee(tid)
        except OSError as error:
            outcome.put(error)
            return
        outcome.put(None)
        with suppress(OSError):
            _serve_loader(tracee, descriptor)
            tracee.detach()

    tracer = threading.Thread(target=trace, daemon=True)
    try:
        tracer.start()
    except RuntimeError as error:  # There is a limit on threads or memory.
        raise OSError(str(error)) from error
    if failure := outcome.get():
        raise failure
    return tracer


def _serve_loader(tracee: ExecTracee, descriptor: int) -> None:
    """A job whose exec has failed closes the descriptor."""
    path, is_exit = b"/proc/self/fd/%d\0" % descriptor, False
    for registers in islice(tracee.system_call_stops(), _MOST_STOPS):
        is_exit = tracee.has_executed and not is_exit
        if registers.syscall == _CLOSE and registers.arg0 == descriptor:
            return
        if is_exit and registers.syscall == _OPENAT and registers.result < 0:
            with suppress(ProcessLookupError), Memory(tracee.tid) as memory:
                if memory.read(registers.arg1, len(path)) == path:
                    tracee.set_registers(registers.changed(result=descriptor))
                    return
