"""The runner's heavy work: writing checkpoints, and retiring the data areas of ended jobs.

Each is done in a short-lived child. The runner goes on answering its jobs meanwhile, and the memory goes back to the
system with the child.
"""

import mmap
import os
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from pex.collectors.storage import areas_bytes
from pex.collectors.table import collectors_of
from pex.model.errors import PexError
from pex.runner import lifecycle
from pex.runner.early_imports import await_imports
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from pex.session.since import Cursors

_FIRST_CHECKPOINT_S, _CHECKPOINT_INTERVAL_S = 10.0, 60.0
_AREAS_WORTH_RETIRING = 20
"""In a quiet session. Retiring rewrites all retired statistics, so a busy session waits until storage has grown."""
_PAUSE_FOR_EACH_S_OF_WORK = 20
_PARTS_OF_STORAGE = 8
_BUILDER = "pex.runner.collection.build"


class Maintenance:
    def __init__(self, session: Session, monitor: ProcessMonitor) -> None:
        self._session, self._monitor = session, monitor
        self._next_checkpoint = time.monotonic() + _FIRST_CHECKPOINT_S
        self._storage_at_last_retiring = 0
        self._storage_at_last_review = 0
        self._ended_at_last_retiring = 0
        self._growth_in_crowd = 0.0
        """The growth beyond its share that the ended jobs allow, by their last count."""
        self._next_quiet_retiring = 0.0
        self._is_retiring_due = False
        self._since: Cursors = {}
        """What one child has settled, for the next."""
        self._child: int | None = None
        self._child_wants_lock = mmap.mmap(-1, 1)

    @property
    def holds_lock(self) -> bool:
        """Whether taking the session's lock now would mean a long wait."""
        return self.is_busy() and bool(self._child_wants_lock[0])

    def review_storage(self) -> None:
        """Decides whether retiring is due. Needs the lock."""
        definition, sites = self._session.definition, self._session.sites()
        is_pinned = any(collector.keeps_all_areas for collector in collectors_of(self._session))
        if not definition.merge_jobs or is_pinned or self.is_busy():
            return
        used = sum(site.control().storage_used for site in sites)
        growth, share = used - self._storage_at_last_retiring, areas_bytes(definition) / _PARTS_OF_STORAGE
        is_quiet, self._storage_at_last_review = used == self._storage_at_last_review, used
        if growth > share + self._growth_in_crowd or (is_quiet and time.monotonic() >= self._next_quiet_retiring):
            ended = sum(len(site.area_names()) for site in sites) - len(self._monitor.running)
            # Retiring costs by the job, so a crowd of the smallest areas may take up to three shares first.
            self._growth_in_crowd = min(max(0, ended) * mmap.PAGESIZE, 2 * share)
            has_grown = growth > share + self._growth_in_crowd
            has_changed = (used, ended) != (self._storage_at_last_retiring, self._ended_at_last_retiring)
            is_worth_it = ended > 0 if has_grown else is_quiet and ended >= _AREAS_WORTH_RETIRING
            if has_changed and is_worth_it:
                self._storage_at_last_retiring, self._ended_at_last_retiring = used, ended
                self._is_retiring_due, self._growth_in_crowd = True, 0

    def start_what_is_due(self) -> None:
        """The caller must not hold the lock, which a child would share."""
        if self.is_busy():
            return
        if (now := time.monotonic()) >= self._next_checkpoint:
            self._next_checkpoint = now + _CHECKPOINT_INTERVAL_S
            self._start(self._write_checkpoint)
        elif self._is_retiring_due:
            self._is_retiring_due = False
            for module in (_BUILDER, "pex.collectors.calls.reader"):
                import_module(module)  # Retiring comes often, and each child would import numpy anew.
            self._start(self._retire)

    def end(self) -> None:
        """Once the session is over its child's work is of no use, and it is safe to kill at any point."""
        if self.is_busy() and self._child:
            os.kill(self._child, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(self._child, 0)
            self._child = None
        self._since = {}  # Closing its files gives their disk space back.

    def is_busy(self) -> bool:
        with suppress(ChildProcessError):
            if self._child:
                ended, _, usage = os.wait4(self._child, os.WNOHANG)
                if not ended:
                    return True
                pause_s = (usage.ru_utime + usage.ru_stime) * _PAUSE_FOR_EACH_S_OF_WORK
                self._next_quiet_retiring = time.monotonic() + pause_s
        self._child = None
        return False

    def _start(self, task: Callable[[], None]) -> None:
        await_imports()  # A module that another thread is importing would stay locked in the child.
        self._since = self._since or lifecycle.new_cursors(self._session)
        self._child_wants_lock[0] = False
        try:
            self._child = os.fork()
        except OSError:  # The user is at a limit on processes.
            self._do(task)
            return
        if self._child == 0:
            try:
                self._do(task)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)

    def _do(self, task: Callable[[], None]) -> None:
        with suppress(PexError, OSError, MemoryError, ImportError):  # A full disk must not end the session.
            import_module(_BUILDER)
            import_module("pex.records.writer")
            self._child_wants_lock[0] = True
            with self._session.locked():
                if self._session.is_active:
                    self._monitor.load()
                    task()

    def _write_checkpoint(self) -> None:
        collection = lifecycle.collection_so_far(self._session, self._monitor, self._since)
        lifecycle.save(collection, self._session.checkpoint, replace=True)

    def _retire(self) -> None:
        from pex.runner.collection.build import retire_ended_jobs

        retire_ended_jobs(self._session, self._monitor, self._since)
