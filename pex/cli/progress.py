"""Draws the progress that work reports through `pex.model.progress`, as one line on standard error."""

import os
import sys
from contextlib import suppress
from time import monotonic

from pex.model.progress import WATCHER, Work

LONG_S = 1.0
_REDRAW_S = 0.1
_BAR_WIDTH = 24


class _Line:
    def __init__(self) -> None:
        self.shown: Work | None = None
        self.is_muted = False
        self._drawn = 0.0

    def advanced(self, work: Work) -> None:
        now = monotonic()
        if self.is_muted or now - work.began < LONG_S or now - self._drawn < _REDRAW_S:
            return
        if self.shown is None or work.began <= self.shown.began:  # Of nested tasks, the outermost is shown.
            self._drawn, self.shown = now, work
            _draw(_text(work))

    def ended(self, work: Work | None) -> None:
        if self.shown is not None and work is self.shown:
            self.shown = None
            _draw("")


def show_progress() -> None:
    if os.isatty(2) and os.environ.get("TERM") != "dumb":
        WATCHER.set(_Line())


def wipe_progress(*, for_good: bool = False) -> None:
    """Call before printing anything else to the terminal."""
    if isinstance(line := WATCHER.get(), _Line):
        line.ended(line.shown)
        line.is_muted |= for_good


def _text(work: Work) -> str:
    if not work.total:
        return f"{work.what}: {work.done:,}"
    share = min(work.done / work.total, 1)
    return f"{work.what} {'█' * int(share * _BAR_WIDTH):░<{_BAR_WIDTH}} {int(share * 100):3}%"


def _draw(text: str) -> None:
    """A command in the background keeps quiet, and so does a runner, which has let go of the terminal."""
    with suppress(OSError):
        if os.tcgetpgrp(2) == os.getpgrp():
            sys.stderr.write(f"\r{text[: (os.get_terminal_size(2).columns or 80) - 1]}\x1b[K")
            sys.stderr.flush()
