"""Becomes a daemon: closes every descriptor, forks twice, and opens files of its own."""

import os

from work import call_f

done, working = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.closerange(0, working)
        os.closerange(working + 1, 1024)
        files = [os.open("own", os.O_WRONLY | os.O_CREAT) for _ in range(20)]
        os.chdir("/")
        os.umask(0o777)
        os.environ.clear()
        call_f(7)
    os._exit(0)
os.close(working)
os.read(done, 1)
os.wait()
print(os.path.getsize("own"))
