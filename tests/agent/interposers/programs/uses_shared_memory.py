"""Makes many calls, and then needs nearly all of /dev/shm."""

import os


def wrap(value):
    return [value]


for number in range(300_000):
    wrap(number)
with open("/dev/shm/mine", "wb") as file:
    os.posix_fallocate(file.fileno(), 0, 63 << 20)
print("done")
