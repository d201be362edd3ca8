"""The runner's socket, for jobs that have changed their user, root directory or namespaces. See `agent/core/broker.c`.

The broker tells a job which process it is and where its site is, and opens that site's files for it.
"""

import ctypes
import fcntl
import os
import re
import signal
import socket
import stat
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pex.abi.broker import BrokerAnswer, BrokerRequest, BrokerRequestKind
from pex.abi.heap import LEDGER_LOCKS, PEAK_FILE
from pex.abi.session import JournalEntry, JournalKind
from pex.model.errors import PexError
from pex.process.agent import AGENT
from pex.process.orphans import has_joined
from pex.process.procfs import pid_namespace, read_stat, status_field
from pex.runner.chroot_agent import ChrootAgents
from pex.runner.sites import site_for
from pex.session.monitor import ProcessMonitor
from pex.session.name_table import NAME_TABLE
from pex.session.process_table import JobKey
from pex.session.session import Session
from pex.session.site import POOL, Site

_CREDENTIALS = struct.Struct("3I")
_PATIENCE_S = 1.0
_DEEPEST_DESCENT = 64
_BATCH = 16
_MOST_LISTENERS = 256
_SIOCGSKNS = 0x894C
_ACCESS = {
    "control": os.O_RDWR,
    "journal": os.O_WRONLY | os.O_APPEND,
    NAME_TABLE: os.O_RDWR,
    POOL: os.O_RDWR,
    PEAK_FILE: os.O_RDWR,
}


class Broker:
    def __init__(
        self,
        session: Session,
        monitor: ProcessMonitor,
        on_new_site: Callable[[Site], None],
        on_listener: Callable[[int], None],
    ) -> None:
        self._session, self._monitor, self._on_new_site, self._on_listener = session, monitor, on_new_site, on_listener
        self._admitted: dict[JobKey, int] = {}
        """Each job that has asked, with the user whose site it was given."""
        self._listeners: dict[socket.socket, int | None] = {}
        """For a socket that a job has handed over: its network namespace, or 0 if that may not be looked at."""
        self._chroot_agents = ChrootAgents()
        for address in (str(session.memory / "broker"), f"\0{session.memory.name}"):
            with suppress(OSError), ExitStack() as undoing:
                listener = undoing.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                listener.bind(address)
                if address.startswith("/"):
                    os.chmod(address, 0o600)  # A job opens it to others before it becomes one.
                listener.listen(socket.SOMAXCONN)
                self._listen_at(listener, None)
                undoing.pop_all()

    def _listen_at(self, listener: socket.socket, namespace: int | None) -> None:
        listener.setblocking(False)
        self._on_listener(listener.fileno())
        self._listeners[listener] = namespace

    def answer(self) -> None:
        """A job that is hung up on carries on with what it has.

        Jobs that wait for a plan ask again and again, so this returns after a batch and leaves a SIGIO for the rest.
        """
        for listener in list(self._listeners):
            with suppress(OSError):
                for _ in range(_BATCH):
                    with listener.accept()[0] as connection, suppress(OSError, ValueError, IndexError, PexError):
                        self._serve(connection)
                signal.raise_signal(signal.SIGIO)

    def tidy(self) -> None:
        """Closes the sockets of network namespaces that no job is in, as they would keep those and their devices."""
        self._chroot_agents.remove_left()
        if any(namespace is not None for namespace in self._listeners.values()):
            in_use = {None, *(_network_namespace(observation.pid) for observation in self._monitor.running)}
            for listener in [each for each, namespace in self._listeners.items() if namespace not in in_use]:
                del self._listeners[listener]
                listener.close()

    def close(self) -> None:
        self._chroot_agents.close()

    def _serve(self, connection: socket.socket) -> None:
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        pid, effective_uid, _ = _CREDENTIALS.unpack(credentials)
        # gVisor gives the listener's own credentials.
        if pid == os.getpid() or not (process := read_stat(pid)) or not self._is_of_session(pid):
            return
        connection.settimeout(_PATIENCE_S)
        with ExitStack() as files:
            raw, received, _, _ = socket.recv_fds(connection, ctypes.sizeof(BrokerRequest), 1)
            for descriptor in received:
                files.callback(os.close, descriptor)
            request = BrokerRequest.from_buffer_copy(raw)
            name = os.fsdecode(request.name)
            site = self._admit(pid, process.born)
            answer = BrokerAnswer(pid, _foreign_namespace(pid), process.born, effective_uid == site.uid)
            agent = (
                self._chroot_agents.make(pid)
                if request.kind == BrokerRequestKind.BROKER_COPY
                else site.agent_for_any_user()
            )
            answer.site, answer.agent_path = os.fsencode(site.path), os.fsencode(agent)
            if request.kind == BrokerRequestKind.BROKER_LISTEN and len(self._listeners) < _MOST_LISTENERS:
                listener = socket.fromfd(received[0], socket.AF_UNIX, socket.SOCK_SEQPACKET)
                self._listen_at(listener, _namespace_of_socket(listener))
            if request.kind == BrokerRequestKind.BROKER_ESCORT:
                own_tid, _, held = name.partition(" ")
                self._chroot_agents.escort(pid, int(own_tid), int(held))
            descriptors = []
            with suppress(OSError):
                descriptors = [files.enter_context(_open(site, name))] if name else []
            socket.send_fds(connection, [bytes(answer)], descriptors, socket.MSG_NOSIGNAL)

    def _is_of_session(self, pid: int) -> bool:
        """Whether the process or an ancestor is a job that may have the agent. Anybody can reach the socket."""
        has_command = self._monitor.scope.has_command
        jobs = {each.key for each in self._monitor.running if has_command or each.is_chosen}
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
            self._on_new_site(site := site_for(self._session, int(status_field(pid, "Uid")[0])))
        if self._admitted.get((pid, born), own.uid) != site.uid:
            now = self._session.read_timeline().now()
            own.append_to_journal(JournalEntry(kind=JournalKind.JOB_MOVED, pid=pid, uid=site.uid, ticks=now))
        self._admitted[pid, born] = site.uid
        return site


def _namespace_of_socket(listener: socket.socket) -> int:
    with suppress(OSError), open(fcntl.ioctl(listener, _SIOCGSKNS), "rb", buffering=0) as namespace:
        return os.fstat(namespace.fileno()).st_ino
    return 0


def _network_namespace(pid: int) -> int | None:
    """0 if the process may not be looked into, and None if it has ended."""
    try:
        return os.stat(f"/proc/{pid}/ns/net").st_ino
    except PermissionError:
        return 0
    except OSError:
        return None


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
    elif name == LEDGER_LOCKS:
        descriptor = os.open(site.path.with_name(name), os.O_RDONLY)
    elif name == "requests":
        descriptor = os.open(site.path / name, os.O_RDWR | safely)
    elif re.fullmatch(r"\d+-\d+\.(area|heap)", name):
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
