"""Maps files that are no programs, prints a line, and waits in two threads until its input ends."""

import _thread
import mmap
import os
import time

maps = [mmap.mmap(os.open("/dev/zero", os.O_RDONLY), 4096, mmap.MAP_PRIVATE)]
for name, size in {"scratch": 4096, "deleted": 4096, "hole": 2**40}.items():
    descriptor = os.open(name, os.O_RDWR | os.O_CREAT)
    os.write(descriptor, b"\x7fELF\2\1\1")
    os.ftruncate(descriptor, size)
    maps.append(mmap.mmap(descriptor, 4096, mmap.MAP_PRIVATE))
os.unlink("deleted")
_thread.start_new_thread(time.sleep, (10**6,))
os.write(1, b"\n")
os.read(0, 1)
os._exit(0)
