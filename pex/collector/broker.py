"""The runner's socket, for jobs that have changed their user, root directory or namespaces. See `agent/core/broker.c`.

It tells a job which process it is and where its site is, and opens that site's files for it.
"""

import ctypes
import os
import re
import socket
import stat
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pex.collector.accounting import pid_namespace, read_stat, status_field
from pex.collector.agent import AGENT
from pex.collector.kin import has_joined
from pex.collector.layout import BrokerAnswer, BrokerRequest, JournalEntry, JournalKind
from pex.collector.lives import JobKey
from pex.collector.name_table import NAME_TABLE
from pex.collector.session import Session
from pex.collector.site import Site
from pex.collector.tracing.orders import POOL
from pex.collector.watch import Watch
from pex.model.errors import PexError

_CREDENTIALS = struct.Struct("3I")
_PATIENCE_S = 1.0
_DEEPEST_DESCENT = 64
_ACCESS = {"control": os.O_RDWR, "journal": os.O_WRONLY | os.O_APPEND, NAME_TABLE: os.O_RDWR, POOL: os.O_RDWR}


class Broker:
    def __init__(self, session: Session, watch: Watch, on_new_site: Callable[[Site], None]) -> None:
        self._session, self._watch, self._on_new_site = session, watch, on_new_site
        self._admitted: dict[JobKey, int] = {}
        """Each job that has asked, with the user whose site it was given."""
        self.listeners: list[socket.socket] = []
        for address in (str(session.memory / "broker"), f"\0{session.memory.name}"):
            with suppress(OSError), ExitStack() as undoing:
                listener = undoing.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                listener.bind(address)
                if address.startswith("/"):
                    os.chmod(address, 0o600)  # A job opens it to others before it becomes one.
                listener.listen(socket.SOMAXCONN)
                listener.setblocking(False)
                self.listeners.append(listener)
                undoing.pop_all()

    def answer(self) -> None:
        """A job that is hung up on carries on with what it has."""
        for listener in self.listeners:
            with suppress(OSError):
                while True:
                    with listener.accept()[0] as connection, suppress(OSError, ValueError, IndexError, PexError):
                        self._serve(connection)

    def _serve(self, connection: socket.socket) -> None:
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        pid, effective_uid, _ = _CREDENTIALS.unpack(credentials)
        # gVisor gives the listener's own credentials.
        if pid == os.getpid() or not (process := read_stat(pid)) or not self._is_of_session(pid):
            return
        connection.settimeout(_PATIENCE_S)
        name = os.fsdecode(BrokerRequest.from_buffer_copy(connection.recv(ctypes.sizeof(BrokerRequest))).name)
        site = self._admit(pid, process.born)
        answer = BrokerAnswer(pid, _foreign_namespace(pid), process.born, effective_uid == site.uid)
        answer.site, answer.agent_path = os.fsencode(site.path), os.fsencode(site.agent_for_any_user())
        with ExitStack() as files:
            descriptors = []
            with suppress(OSError):
                descriptors = [files.enter_context(_open(site, name))] if name else []
            socket.send_fds(connection, [bytes(answer)], descriptors, socket.MSG_NOSIGNAL)

    def _is_of_session(self, pid: int) -> bool:
        """Whether it, or one of its ancestors, is a job that may have the agent. Anybody can reach the socket."""
        has_command = self._watch.scope.has_command
        jobs = {(each.pid, each.born) for each in self._watch.running if has_command or each.is_chosen}
        for _ in range(_DEEPEST_DESCENT):
            if (process := read_stat(pid)) is None:
                break
            key = pid, process.born
            if key in self._admitted or key in jobs or pid == os.getpid() or has_joined(pid, self._session.memory):
                return True
            pid = process.parent
        return False

    def _admit(self, pid: int, born: int) -> Site:
        """A job's site is that of its real user. Only root can give another user one."""
        site = own = self._session.own_site
        if own.uid == 0:
            self._on_new_site(site := self._session.site_for(int(status_field(pid, "Uid")[0])))
        if self._admitted.get((pid, born), own.uid) != site.uid:
            now = self._session.read_timeline().now()
            own.append_to_journal(JournalEntry(kind=JournalKind.JOB_MOVED, pid=pid, uid=site.uid, ticks=now))
        self._admitted[pid, born] = site.uid
        return site


def _foreign_namespace(pid: int) -> int:
    """A job that may not be looked into is told apart from ours all the same."""
    if len(status_field(pid, "NSpid")) <= len(status_field(os.getpid(), "NSpid")):
        return 0
    with suppress(OSError):
        return os.stat(f"/proc/{pid}/ns/pid").st_ino
    return pid_namespace() + 1


@contextmanager
def _open(site: Site, name: str) -> Iterator[int]:
    """Only the files that an agent uses, and no link that the site's user may have put in the place of one."""
    if name in _ACCESS:
        with site.open(name, _ACCESS[name]) as descriptor:
            yield descriptor
        return
    safely = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    if name == "agent":
        descriptor = os.open(AGENT, os.O_RDONLY)
    elif plan := re.fullmatch(r"plans/([0-9a-f]{16})", name):
        descriptor = os.open(site.plans / plan[1], os.O_RDONLY)
    elif name == "requests":
        descriptor = os.open(site.path / name, os.O_RDWR | safely)
    elif re.fullmatch(r"\d+-\d+\.area", name):
        descriptor = os.open(site.path / name, os.O_RDWR | os.O_CREAT | os.O_EXCL | safely, 0o600)
        os.fchown(descriptor, site.uid, -1)
    else:
        raise FileNotFoundError(name)
    try:
        file = os.fstat(descriptor)
        if name == "requests" and not (stat.S_ISFIFO(file.st_mode) and file.st_uid == site.uid):
            raise FileNotFoundError(name)
        yield descriptor
    finally:
        os.close(descriptor)
