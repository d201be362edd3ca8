"""What strace sees of the very run that is traced, in the terms of a trace's events."""

import errno
import os
import re
from collections import Counter

from tests.runtimes.native.toolchain import need

_CALLS = {
    "open": "open openat creat",
    "read": "read readv pread64 preadv preadv2 recvfrom recvmsg",
    "write": "write writev pwrite64 pwritev pwritev2 sendto sendmsg",
    "sync": "fsync fdatasync",
    "connect": "connect",
    "accept": "accept accept4",
    "copy": "sendfile copy_file_range",
}
_KINDS = {call: kind for kind, calls in _CALLS.items() for call in calls.split()}
_LINE = re.compile(r"(\w+)\((.*)\) += (-?\d+)(?:<(.*?)>\S*| (E\w+) .*)?$")
_DESCRIPTOR = re.compile(r"\w<((?:->|[^>])*)>")


def _unescaped(text):
    return os.fsdecode(re.sub(rb"\\x(..)", lambda found: bytes.fromhex(found[1].decode()), text.encode()))


class Strace:
    def __init__(self, folder):
        self._folder = folder / "strace"
        self._folder.mkdir()
        self.command = [need("strace"), "-ff", "-qq", "-yy", "-xx", "-s0", "-e", ",".join(_KINDS), "-e", "signal=none"]
        self.command += ["-o", self._folder / "of"]

    def _calls(self):
        """The kind, path or socket, bytes and error of each."""
        lines = [line for log in self._folder.iterdir() for line in log.read_text().splitlines()]
        for found in filter(None, map(_LINE.match, lines)):
            call, arguments, result, opened, error = found.groups()
            kind, error = _KINDS[call], error and getattr(errno, error)
            objects = [_unescaped(each) for each in _DESCRIPTOR.findall(arguments)]
            size = int(result) if kind in ("read", "write", "copy") and not error else None
            if kind == "open" and error:
                name = _unescaped(re.search('"(.*?)"', arguments)[1])
                yield kind, os.path.normpath(os.path.join(*objects, name)), None, error
            elif kind == "copy":
                source, target = objects[::-1] if call == "sendfile" else objects
                yield from [("read", source, size, error)] * (not error)
                yield from [("write", target, size, error)] * (size != 0)
            elif objects or opened:
                yield kind, _unescaped(opened) if kind == "open" else objects[0], size, error

    def files(self, folder):
        return Counter(call for call in self._calls() if call[1].startswith(str(folder)))

    def sockets(self):
        """The object is the protocol alone."""
        return Counter(
            (
                {"read": "receive", "write": "send"}.get(kind, kind),
                socket[:3].lower(),
                size,
                None if error == errno.EINPROGRESS else error,
            )
            for kind, socket, size, error in self._calls()
            if socket.startswith(("TCP", "UDP")) and error != errno.EAGAIN
        )


def figures(events):
    return [(event.event, event.object, event.bytes, event.value) for event in events]
