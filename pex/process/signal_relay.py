"""Handing signals on to a foreground command, exactly once.

The command is in our process group, so it already has any signal that was sent to the group, as Ctrl-C is. The kernel
does not say whether a signal was sent to the group or to us alone. A witness does: an idle process in the same group.
"""

import os
import signal
from contextlib import suppress

RELAYED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGABRT,
    signal.SIGWINCH,
}
_PATIENCE_S = 0.02


class Relay:
    """Must be made with the RELAYED signals blocked."""

    def __init__(self) -> None:
        questions, self._questions = os.pipe()
        self._answers, answers = os.pipe()
        self._witness = os.fork()
        if self._witness == 0:
            try:
                os.dup2(questions, 0)
                os.dup2(answers, 1)
                os.closerange(2, os.sysconf("SC_OPEN_MAX"))
                while number := os.read(0, 1):
                    os.write(1, b"y" if signal.sigtimedwait(number, _PATIENCE_S) else b"n")
            finally:
                os._exit(0)
        os.close(questions)
        os.close(answers)

    def hand_on(self, number: int, pid: int) -> None:
        if not self._went_to_group(number) or os.getpgid(pid) != os.getpgrp():
            with suppress(PermissionError):  # The command has become another user.
                os.kill(pid, number)

    def _went_to_group(self, number: int) -> bool:
        with suppress(OSError):
            os.write(self._questions, bytes([number]))
            return os.read(self._answers, 1) == b"y"
        return False

    def close(self) -> None:
        os.close(self._questions)
        os.close(self._answers)
        os.waitpid(self._witness, 0)
