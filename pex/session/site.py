"""A site: the directory in which one user's jobs read their configuration and leave their data.

A job can write anything there, so nothing in it is followed, mapped or believed.
"""

import ctypes
import mmap
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pex.abi.area import AreaHeader
from pex.abi.session import CONTROL_SIZE, SITE_VERSION, Control, JournalEntry, SessionOption, SessionState, Trouble
from pex.files import atomic_write
from pex.model.errors import PexError
from pex.process.agent import AGENT
from pex.process.orphans import orphan_mark
from pex.process.procfs import is_emulated, pid_namespace
from pex.process.untrusted import read_structure, stored_bytes
from pex.session.name_table import NAME_TABLE, NameTable, create_name_table
from pex.session.timeline import Timeline

AREA_SUFFIX = ".area"
POOL = "events"
"""The name of the file that holds a trace's events."""
LONGEST_RULES = CONTROL_SIZE - ctypes.sizeof(Control) - 1
"""A zero byte ends them."""
_LONGEST_PATH = 500
_WARILY = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class _Descriptor(int):
    """Closed at the end of a `with` block. A generator would take as long as reading a short job's area."""

    def __enter__(self) -> int:
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self)


@dataclass(frozen=True)
class Site:
    path: Path
    uid: int

    def create(self, definition: str, rules: bytes, timeline: Timeline, prepare: Callable[[Control], None]) -> None:
        """`definition` is a name. `prepare` adds the collectors' files and their fields of the control block."""
        if len(os.fsencode(self.path)) > _LONGEST_PATH:
            raise PexError(f"The path {self.path} is too long. Point PEXPLORE_DATA_AREAS at a shorter one.")
        if len(rules) > LONGEST_RULES:
            raise PexError(f"The patterns of {definition} take more than 60 KB. Use fewer, more generic ones.")
        control = Control(
            version=SITE_VERSION,
            options=SessionOption.USE_CYCLE_COUNTER if timeline.uses_cycles else 0,
            tick_rate=round(timeline.ticks_per_ns * 2**32),
            pid_namespace=0 if is_emulated() else pid_namespace(),
            site_uid=self.uid,
            orphan_mark=orphan_mark(self.path.parent),
            **_state_fields(timeline),
        )
        self.path.mkdir(mode=0o700)
        prepare(control)
        # The control file is written whole, so that no page of it lacks storage when a job reads or writes it.
        (self.path / "control").write_bytes((bytes(control) + rules).ljust(CONTROL_SIZE, b"\0"))
        (self.path / "journal").touch()
        create_name_table(self.path / NAME_TABLE)
        os.mkfifo(self.path / "requests")
        self.plans.mkdir()
        self.plans.chmod(0o711)
        (self.path / "plans").symlink_to(Path("..", self.plans.name))
        if self.has_copy_of_agent:
            self._copy_agent()
        elif self.agent_path != AGENT:
            self.agent_path.symlink_to(AGENT)
        if self.uid != os.geteuid():
            for path in (*self.path.iterdir(), self.path):
                os.chown(path, self.uid, -1, follow_symlinks=False)

    @property
    def plans(self) -> Path:
        """The folder of patch plans. It lies beside the site, as only the runner may write there."""
        return self.path.with_name(f"{self.uid}.plans")

    @property
    def agent_path(self) -> Path:
        """LD_PRELOAD has no way to quote a space or a colon, and another user may not reach our installation."""
        if self.uid == os.geteuid():
            return AGENT if _is_plain(AGENT) else self.path / AGENT.name
        return self._public_agent

    @property
    def _public_agent(self) -> Path:
        return AGENT if _is_plain(AGENT) and _is_public(AGENT) else self.path.parent / "agent" / AGENT.name

    def _copy_agent(self) -> None:
        if not (copy := self._public_agent).exists():
            copy.parent.mkdir(exist_ok=True)
            copy.parent.chmod(0o711)
            with AGENT.open("rb") as source, atomic_write(copy, replace=True, durable=False) as stream:
                shutil.copyfileobj(source, stream)
                os.fchmod(stream.fileno(), 0o644)

    def agent_for_any_user(self) -> Path:
        """For the programs that a static one of root's may start, after a change of user that no agent sees."""
        if self.uid == 0 and not os.statvfs(self.path).f_flag & os.ST_NOEXEC:
            with suppress(OSError, PexError):
                self._copy_agent()
                return self._public_agent
        return self.agent_path

    @property
    def has_copy_of_agent(self) -> bool:
        return self.uid != os.geteuid() and self.agent_path != AGENT

    def open(self, name: str, flags: int = os.O_RDONLY) -> "_Descriptor":
        """Raises OSError unless the name is that of an ordinary file of the site's user, with no second link."""
        descriptor = os.open(f"{self.path}/{name}", flags | _WARILY)
        file = os.fstat(descriptor)
        if not stat.S_ISREG(file.st_mode) or file.st_uid != self.uid or file.st_nlink > 1:
            os.close(descriptor)
            raise OSError(f"{self.path / name} is not a file of user {self.uid}")
        return _Descriptor(descriptor)

    def change_state(self, timeline: Timeline) -> None:
        self._write_control(_state_fields(timeline))

    def dismiss_jobs(self) -> None:
        with suppress(OSError), self.open("control", os.O_RDWR) as control:
            dismiss_through(control)

    def drop_events(self) -> None:
        """Gives the pool's memory back, which deleting it would not do while an idle job still has it mapped."""
        with suppress(OSError, ValueError), self.open(POOL, os.O_RDWR) as file, mmap.mmap(file, 0) as pool:
            pool.madvise(mmap.MADV_REMOVE)

    def add_option(self, option: SessionOption) -> None:
        """Sets an option for the jobs that start from now on."""
        self._write_control({"options": self.control().options | option})

    def add_rule(self, offset: int, rule: bytes) -> None:
        """`offset` is the length of the rules so far. The letter is written last, as jobs may be reading them."""
        with suppress(OSError), self.open("control", os.O_WRONLY) as descriptor:
            os.pwrite(descriptor, rule[1:], ctypes.sizeof(Control) + offset + 1)
            os.pwrite(descriptor, rule[:1], ctypes.sizeof(Control) + offset)

    def release_storage(self, total_bytes: int) -> None:
        self._write_control({"storage_released": total_bytes})

    def _write_control(self, fields: dict[str, int]) -> None:
        # A job that has spoilt its own control file has only cut itself off.
        with suppress(OSError), self.open("control", os.O_WRONLY) as descriptor:
            for name, value in fields.items():
                field = getattr(Control, name)
                os.pwrite(descriptor, value.to_bytes(field.size, "little"), field.offset)

    def control(self) -> Control:
        with suppress(OSError), self.open("control") as descriptor:
            return read_structure(Control, descriptor)
        return Control()

    def trouble(self) -> Trouble:
        return Trouble(self.control().trouble & sum(Trouble))

    def read_journal(self, offset: int = 0) -> bytes:
        with suppress(OSError), self.open("journal") as descriptor:
            return os.pread(descriptor, max(0, stored_bytes(descriptor) - offset), offset)
        return b""

    def append_to_journal(self, entry: JournalEntry, text: bytes = b"") -> None:
        entry.size = ctypes.sizeof(entry) + len(text)
        with suppress(OSError), self.open("journal", os.O_WRONLY | os.O_APPEND) as descriptor:
            os.write(descriptor, bytes(entry) + text)

    def name_table(self) -> NameTable:
        with suppress(OSError), self.open(NAME_TABLE) as descriptor:
            return NameTable(descriptor)
        return NameTable()

    def area_header(self, name: str) -> AreaHeader | None:
        """None if the job has only just made the file. Nothing in it is checked."""
        with suppress(OSError), self.open(name) as descriptor:
            header = read_structure(AreaHeader, descriptor)
            return header if header.version else None
        return None

    def area_names(self, suffix: str = AREA_SUFFIX) -> list[str]:
        """The data areas, or the jobs' other files, oldest first. A name is PID-TICKS and the suffix."""
        with suppress(OSError):
            names = [name for name in os.listdir(self.path) if name.endswith(suffix)]
            return sorted(names, key=lambda name: name.partition("-")[2].zfill(32))
        return []


def pid_of_area(name: str) -> int:
    """0 if the name is not that of a data area."""
    pid = name.partition("-")[0]
    return int(pid) if pid.isdecimal() else 0


def _is_plain(path: Path) -> bool:
    return not set(str(path)) & set(" :")


def _is_public(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IROTH) and all(each.stat().st_mode & stat.S_IXOTH for each in path.parents)


def sites_in(memory: Path) -> list[Site]:
    return [Site(path, int(path.name)) for path in sorted(memory.iterdir()) if path.name.isdigit()]


def dismiss_through(control: int) -> None:
    """Tells the jobs to stop, without a timeline. The descriptor reaches them even after the file has been deleted."""
    epoch = int.from_bytes(os.pread(control, 4, Control.epoch.offset), "little")
    os.pwrite(control, SessionState.STOPPED.to_bytes(4, "little"), Control.state.offset)
    os.pwrite(control, ((epoch + 1) % 2**32).to_bytes(4, "little"), Control.epoch.offset)


def _state_fields(timeline: Timeline) -> dict[str, int]:
    """A state's control fields, in the order of writing. A hook that sees the new epoch finds the rest in place."""
    epoch = 1 + len(timeline.switches) + timeline.stopped
    return {"paused_at": timeline.paused_at, "skipped": timeline.skipped, "state": timeline.state, "epoch": epoch}
