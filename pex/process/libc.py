"""Calls that the `os` module lacks, always or in a Python built on an old system, as conda-forge's is."""

import ctypes
import errno
import os
from collections.abc import Iterable, Mapping

from pex.arch.current import syscalls

_libc = ctypes.CDLL(None, use_errno=True)
_SET_DEFAULTS, _SET_MASK, _NEW_SESSION = 0x04, 0x08, 0x80
_Attributes = ctypes.c_uint64 * 42
_Signals = ctypes.c_uint64 * 16


def system_call(name: str, *arguments: int | bytes | None) -> int:
    result: int = _libc.syscall(syscalls.NUMBERS[name], *arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def posix_spawn(
    path: str,
    arguments: list[str],
    environment: Mapping[bytes, bytes],
    *,
    blocked: Iterable[int],
    defaults: Iterable[int],
    new_session: bool,
) -> int:
    """Returns the pid. `blocked` and `defaults` are signals."""
    attributes, pid = _Attributes(), ctypes.c_int()
    _libc.posix_spawnattr_init(attributes)
    _libc.posix_spawnattr_setsigmask(attributes, _signals(blocked))
    _libc.posix_spawnattr_setsigdefault(attributes, _signals(defaults))
    _libc.posix_spawnattr_setflags(attributes, _SET_DEFAULTS | _SET_MASK | (_NEW_SESSION if new_session else 0))
    words = _strings([os.fsencode(argument) for argument in arguments])
    variables = _strings([name + b"=" + value for name, value in environment.items()])
    if error := _libc.posix_spawn(ctypes.byref(pid), os.fsencode(path), None, attributes, words, variables):
        raise OSError(error, os.strerror(error))
    return pid.value


def _signals(numbers: Iterable[int]) -> ctypes.Array[ctypes.c_uint64]:
    return _Signals(sum(1 << number - 1 for number in set(numbers)))


def _strings(values: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    if any(b"\0" in value for value in values):
        raise OSError(errno.EINVAL, "an argument holds a null byte")
    return (ctypes.c_char_p * (len(values) + 1))(*values)
