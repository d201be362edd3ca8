"""What the collectors share whose recorder reads perf events that a job's descendants inherit."""

import os
from collections.abc import Sequence
from contextlib import suppress

from pex.abi.recorder import RecorderKind
from pex.abi.session import SessionState
from pex.collectors.interface import Collector
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.recorder.binding import Recorder
from pex.recorder.control import await_backlog, create_store, write_state


class RingCollector(Collector):
    store_name: str
    """The recorder's store in the session's memory, which exists only if the recorder was started."""
    launch_error: str
    """How the message begins if the events cannot be opened for a command."""
    _recorder: Recorder | None = None
    _followed: frozenset[tuple[int, int]] = frozenset()

    def _start_recorder(self, kind: RecorderKind, storage_limit: int, **config: object) -> None:
        """Raises OSError."""
        path = self.session.memory / self.store_name
        try:
            create_store(path, self.session.read_timeline(), storage_limit=storage_limit)
            self._recorder = Recorder(kind, path, **config)
        except OSError:
            path.unlink(missing_ok=True)
            raise

    def before_launch(self) -> None:
        if self._recorder and (error := self._recorder.follow(0)):
            raise PexError(f"{self.launch_error}: {os.strerror(error)}. Raise `ulimit -n`.")

    def follow(self, jobs: Sequence[Observation]) -> None:
        """A command's descendants have inherited their events. The recorder notes any job that it cannot follow."""
        if self._recorder and not self.session.plan.request.command:
            present = frozenset((job.born, job.pid) for job in jobs)
            for _, pid in sorted(present - self._followed):
                self._recorder.follow(pid)
            self._followed = present

    def change_state(self, state: SessionState) -> None:
        write_state(self.session.memory / self.store_name, state)

    def await_state(self) -> None:
        with suppress(FileNotFoundError):
            await_backlog(self.session.memory / self.store_name)

    def stop(self) -> None:
        if self._recorder:
            self._recorder.end()
