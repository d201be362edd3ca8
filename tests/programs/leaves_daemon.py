"""Detaches, and ends with status 3. Once the file `enough` exists, the daemon calls `tick` 1,000 times and ends.

The daemon leaves the pid of its new parent in the file `adopter`.
"""

import os
import sys
import time
from pathlib import Path


def tick():
    pass


if os.fork():
    sys.exit(3)
os.setsid()
starter = os.getpid()
if os.fork():
    os._exit(0)
os.closerange(0, 3)
while os.getppid() == starter:
    time.sleep(0.001)
Path("adopter").write_text(str(os.getppid()))
deadline = time.monotonic() + 60
while not os.path.exists("enough") and time.monotonic() < deadline:
    time.sleep(0.3)
for _ in range(1000):
    tick()
