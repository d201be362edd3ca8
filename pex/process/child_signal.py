"""An ignored SIGCHLD leaves no status to wait for. So pex gives it up for itself, and hands it on to its command."""

import signal
from collections.abc import Iterable, Mapping
from functools import cache


@cache
def stop_ignoring() -> bool:
    """Returns whether SIGCHLD was ignored at the first call."""
    return signal.signal(signal.SIGCHLD, signal.SIG_DFL) is signal.SIG_IGN


def spawn_ignoring(
    path: str,
    arguments: list[str],
    environment: Mapping[bytes, bytes],
    *,
    blocked: Iterable[int],
    defaults: Iterable[int],
    new_session: bool,
) -> int:
    """Returns the pid. This forks, as posix_spawn cannot have a signal ignored in the child alone."""
    import subprocess

    def prepare() -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for number in defaults:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    child = subprocess.Popen(
        arguments,
        executable=path,
        env=environment,
        close_fds=False,
        restore_signals=False,
        start_new_session=new_session,
        preexec_fn=prepare,
    )
    child.returncode = 0  # Otherwise `subprocess` would reap it.
    return child.pid
