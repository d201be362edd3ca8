"""Starts a Python in every way there is. Each child calls f once, and prints its environment."""

import ctypes
import os
import shlex
import subprocess
import sys

CHILD = [sys.argv[1], "-S", "-c", "import os\ndef f(): print(sorted(os.environ.items()), flush=True)\nf()"]
LINE = shlex.join(CHILD)
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p

subprocess.run(CHILD, check=True)
subprocess.run(CHILD, env={}, check=True)
subprocess.run(CHILD, env={"LD_PRELOAD": ""}, close_fds=False, check=True)
subprocess.run(CHILD, preexec_fn=os.setsid, cwd="/", check=True)
subprocess.run(f"{LINE} | cat", shell=True, check=True)
subprocess.run(["env", "-i", *CHILD], check=True)
print(os.system(f"{LINE}; exit 5"), flush=True)
print(libc.pclose(ctypes.c_void_p(libc.popen(LINE.encode(), b"w"))), flush=True)
os.waitpid(os.posix_spawn(CHILD[0], CHILD, {}), 0)
os.waitpid(os.posix_spawnp("env", ["env", *CHILD], os.environ), 0)
os.spawnv(os.P_WAIT, CHILD[0], CHILD)
try:
    subprocess.run(["no-such-program"])
except FileNotFoundError as error:
    print(error, flush=True)
os.execve(os.open(CHILD[0], os.O_RDONLY), CHILD, {"LAST": "1"})
