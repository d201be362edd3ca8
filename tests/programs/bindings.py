"""Does the same file I/O through each way of binding to the C library, in a function named after that way."""

import ctypes
import os
import sys

LM_ID_NEWLM = -1
libc = ctypes.CDLL("libc.so.6")
dlmopen = ctypes.CDLL(None).dlmopen
dlmopen.restype = ctypes.c_void_p
USES = "import", "kept_pointer", "alias", "version", "fortified", "syscall", "dprintf", "stream", "queue", "callback"
LOADS = "plain", "deep", "apart"
WAYS = [f"{load}_{use}" for load in LOADS for use in USES] + ["by_ctypes"]
libraries = {}


def load(plain, deep):
    """The two are copies of binds_to_libc.c."""
    apart = dlmopen(ctypes.c_long(LM_ID_NEWLM), os.fsencode(plain), os.RTLD_NOW)
    libraries["plain"], libraries["deep"] = ctypes.CDLL(plain), ctypes.CDLL(deep, os.RTLD_DEEPBIND)
    libraries["apart"] = ctypes.CDLL(None, handle=apart)
    return bool(libc.open and libc.write and libc.pread)


def by_ctypes():
    block = ctypes.create_string_buffer(100)
    descriptor = libc.open(b"by_ctypes", os.O_RDWR | os.O_CREAT, 0o600)
    assert libc.write(descriptor, block, 100) == libc.pread(descriptor, block, 100, ctypes.c_long(0)) == 100
    os.close(descriptor)


for way in WAYS[:-1]:
    exec(f"def {way}(): libraries[{way.split('_')[0]!r}].by_{way.split('_', 1)[1]}(b{way!r})")


def work():
    for way in WAYS:
        globals()[way]()


def start_children(script):
    libraries["deep"].start_children(os.fsencode(sys.executable), os.fsencode(script))


if __name__ == "__main__":
    load(*sys.argv[1:3])
    work()
    if sys.argv[3:]:
        start_children(sys.argv[3])
    if hasattr(program := ctypes.CDLL(None), "writes_seen"):
        print(ctypes.c_int.in_dll(program, "writes_seen").value)
