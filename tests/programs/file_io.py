"""One function for each kind of I/O, with amounts that are known."""

import ctypes
import mmap
import os
import resource
import socket

BLOCK = b"x" * 4096
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p


def buffered_writes(file):
    for _ in range(10):
        os.write(file, BLOCK)


def reads(file):
    os.lseek(file, 0, os.SEEK_SET)
    while os.read(file, 8192):
        pass


def positioned(file):
    os.pwrite(file, BLOCK, 0)
    os.writev(file, [BLOCK, BLOCK])
    os.pread(file, 100, 0)
    os.preadv(file, [bytearray(10), bytearray(20)], 0)


def syncs(file):
    os.fsync(file)
    os.fdatasync(file)


def synced_writes():
    for flag in (os.O_SYNC, os.O_DSYNC):
        file = os.open("synced", os.O_WRONLY | os.O_CREAT | flag)
        os.write(file, BLOCK)
        os.close(file)


def hints(file):
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_WILLNEED)


def copies(file):
    with open("copy", "wb") as copy:
        os.sendfile(copy.fileno(), file, 0, 1000)


def through_python():
    with open("text", "w") as file:
        for _ in range(100):
            file.write("0123456789")


def through_stdio():
    stream = ctypes.c_void_p(libc.fopen(b"stdio", b"w"))
    libc.fputs(b"0123456789", stream)
    libc.fclose(stream)


def not_files(file):
    """One of them takes over the descriptor of a file."""
    left, right = socket.socketpair()
    reused = os.dup(file)
    reader, writer = os.pipe()
    os.dup2(writer, reused)
    for source, sink in ((reader, reused), (left.fileno(), right.fileno()), os.openpty()):
        os.write(sink, b"hello")
        os.read(source, 5)
    os.write(os.open(os.devnull, os.O_WRONLY), BLOCK)


def fails():
    try:
        os.write(os.open("data", os.O_RDONLY), BLOCK)
    except OSError as error:
        return error.errno


def touches_pages():
    memory = mmap.mmap(-1, 2000 * 4096, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for offset in range(0, len(memory), 4096):
        memory[offset] = 1


def reaches_disk():
    """Returns the kernel's count, which is 0 on a file system in memory."""
    before = resource.getrusage(resource.RUSAGE_THREAD)
    with open("large", "wb", buffering=0) as file:
        file.write(BLOCK * 256)
        os.fsync(file.fileno())
    after = resource.getrusage(resource.RUSAGE_THREAD)
    return (after.ru_oublock + after.ru_inblock - before.ru_oublock - before.ru_inblock) * 512


def main():
    file = os.open("data", os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    for step in (buffered_writes, reads, positioned, syncs, hints, copies, not_files):
        step(file)
    for step in (synced_writes, through_python, through_stdio, touches_pages):
        step()
    return fails(), reaches_disk()


print(*main())
