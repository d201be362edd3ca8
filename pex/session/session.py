"""A session's files.

A session's plan is in the library. Its state is in a directory in memory, beside its jobs' data. Any pex
command can take the lock and control the session, so nothing depends on its runner being alive.
"""

import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pex.definition.toml import from_toml, to_toml
from pex.files import atomic_write
from pex.library import Library, checked_name
from pex.model.credentials.masking import masked_arguments
from pex.model.errors import PexError
from pex.process.procfs import boot_id, pid_namespace
from pex.session import cleanup
from pex.session.shared_memory import data_areas_directory
from pex.session.site import Site, sites_in
from pex.session.timeline import Timeline

if TYPE_CHECKING:
    from pex.definition.model import Definition  # Listing sessions need not wait for pydantic.

_TIMELINE_ROOM = 16_384


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    command: list[str] = field(default_factory=list)
    processes: list[tuple[int, int]] = field(default_factory=list)
    """The pids that were given, each with its start time."""
    output: str | None = None
    replace: bool = False
    suspended: bool = False
    duration_s: float | None = None
    uncounted_file: str | None = None
    """A source file of pex itself that runs in the job."""


@dataclass(frozen=True)
class Plan:
    request: Request
    definition_name: str
    definition_text: str
    started: float
    """Seconds since 1970."""
    boot: str
    memory: str
    """The directory in memory."""
    pid_namespace: int


class SessionGone(PexError):
    """There is no session of that name, or no longer."""


class Session:
    def __init__(self, library: Library, name: str, plan: Plan | None = None) -> None:
        self.library = library
        self.name = checked_name(name)
        self.directory = library.sessions / self.name
        self.plan = plan or self._stored_plan()
        self.memory = Path(self.plan.memory)
        self._is_locked = False

    def _stored_plan(self) -> Plan:
        try:
            stored = json.loads((self.directory / "plan.json").read_bytes())
        except FileNotFoundError:
            raise self._gone() from None
        return Plan(**{**stored, "request": Request(**stored["request"])})

    @classmethod
    def create(
        cls,
        library: Library,
        name: str,
        definition: "Definition",
        request: Request,
        prepare: Callable[["Session"], None],
    ) -> "Session":
        """Makes a suspended session, whose memory `prepare` fills before any other command can see it.

        The session appears whole or not at all, and of two with one name only one is made.
        """
        library.create()
        areas, directory = data_areas_directory(definition.max_storage_kb * 1024), library.sessions / checked_name(name)
        cleanup.sweep()
        try:
            with ExitStack() as undoing:
                memory = Path(tempfile.mkdtemp(prefix=cleanup.PREFIX, dir=areas))
                undoing.callback(shutil.rmtree, memory)
                draft = Path(tempfile.mkdtemp(prefix=".", dir=library.sessions))
                undoing.callback(shutil.rmtree, draft)
                session = cls(library, name, _begin(memory, definition, request))
                session.definition = definition
                prepare(session)
                # Only this process and its forks know the credentials of the command that they launch.
                stored = replace(session.plan, request=replace(request, command=masked_arguments(request.command)))
                with atomic_write(draft / "plan.json", replace=False, mode=0o600) as stream:
                    stream.write(json.dumps(asdict(stored)).encode())
                if directory.exists():
                    raise PexError(f"There is already a session {name.upper()}. End it with `pex stop {name.upper()}`.")
                draft.rename(directory)
                undoing.pop_all()
        except OSError as error:
            raise PexError(f"Cannot set up the session in {library.root} and {areas}: {error.strerror}.") from error
        with suppress(OSError):
            cleanup.note_owner(memory, directory)
        return session

    def _gone(self) -> SessionGone:
        return SessionGone(f"There is no session {self.name}. `pex list sessions` shows what there is.")

    @cached_property
    def definition(self) -> "Definition":
        text, name = self.plan.definition_text, self.plan.definition_name
        return from_toml(text, origin=f"session {self.name}", default_name=name)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Raises SessionGone if the session was removed, even as we waited. The kernel frees a dead holder's lock."""
        if self._is_locked:
            yield
            return
        try:
            plan = (self.directory / "plan.json").open("rb")
        except FileNotFoundError:
            raise self._gone() from None
        with plan:
            fcntl.flock(plan, fcntl.LOCK_EX)
            if not os.fstat(plan.fileno()).st_nlink or json.load(plan)["memory"] != self.plan.memory:
                raise self._gone()
            self._is_locked = True
            try:
                yield
            finally:
                self._is_locked = False

    @property
    def is_live(self) -> bool:
        """Whether the session's memory is still there, and its clock still runs."""
        return self.plan.boot == boot_id() and self._has_memory and (self.memory / "timeline").exists()

    @property
    def is_active(self) -> bool:
        """Whether the session is collecting or suspended."""
        return self.is_live and not self.read_timeline().stopped

    @property
    def _has_memory(self) -> bool:
        return self.directory.exists() and cleanup.is_owned_by(self.memory, self.directory.stat().st_uid)

    def read_timeline(self) -> Timeline:
        return Timeline(**json.loads((self.memory / "timeline").read_bytes()))

    def write_timeline(self, timeline: Timeline) -> None:
        """Tells the jobs too. The file is rewritten in place, so that a session can be stopped on a full disk."""
        with (self.memory / "timeline").open("r+b", buffering=0) as file:
            file.write(_encode(timeline))
        for site in self.sites():
            site.change_state(timeline)

    def sites(self) -> list[Site]:
        return sites_in(self.memory)

    @property
    def own_site(self) -> Site:
        return self.site_of(os.geteuid())

    def site_of(self, uid: int) -> Site:
        """Each user's jobs have a site of their own, which only that user and we can enter. It may not exist yet."""
        return Site(self.memory / str(uid), uid)

    @property
    def checkpoint(self) -> Path:
        """A recent snapshot on disk, for when the memory is lost."""
        return self.directory / "checkpoint.pex"

    @property
    def destination(self) -> Path:
        """Where the collection goes unless `stop` says otherwise."""
        output = self.plan.request.output
        return Path(output) if output else self.library.collection_path(self.name)

    @property
    def has_ended(self) -> bool:
        """Whether the session ended by itself and saved its collection. It stays listed until it is stopped."""
        return (self.directory / "ended").exists()

    def mark_ended(self) -> None:
        (self.directory / "ended").touch()
        self.checkpoint.unlink(missing_ok=True)
        if self._has_memory:
            self._remove_memory()

    def _remove_memory(self) -> None:
        for site in self.sites():
            site.drop_events()
        cleanup.remove_memory(self.memory)

    def remove(self) -> None:
        """The name goes first: if we were killed in between, half-deleted data could be saved as if it were whole."""
        has_memory = self._has_memory
        hidden = self.directory.rename(self.directory.with_name(f".{self.memory.name}"))
        if has_memory:
            self._remove_memory()
        shutil.rmtree(hidden, ignore_errors=True)

    def claim_as_runner(self) -> int:
        """Holds a lock for the rest of this process's life. Returns the descriptor of the session's directory."""
        directory = os.open(self.directory, os.O_RDONLY)
        fcntl.flock(directory, fcntl.LOCK_SH)
        return directory

    @property
    def has_runner(self) -> bool:
        descriptor = os.open(self.directory, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False


def _begin(memory: Path, definition: "Definition", request: Request) -> Plan:
    """Starts a new session's timeline."""
    timeline, started = Timeline.begin(), time.time()
    if os.geteuid() == 0:  # Root's jobs may be other users', or become so.
        memory.chmod(0o711)
    (memory / "timeline").touch(0o600)
    (memory / "timeline").write_bytes(_encode(timeline))
    return Plan(request, definition.name, to_toml(definition), started, boot_id(), str(memory), pid_namespace())


def _encode(timeline: Timeline) -> bytes:
    return json.dumps(asdict(timeline)).encode().ljust(_TIMELINE_ROOM)
