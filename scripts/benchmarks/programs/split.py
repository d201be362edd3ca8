"""Three functions work in about the proportion 6:3:1. It prints the CPU time of each as JSON.

split.py loops|calls|waits SECONDS
"""

import json
import subprocess
import sys
import time

UNIT = 1009 if sys.argv[1] == "waits" else 20_011
ECHO = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def step(x: int) -> int:
    return x ^ 5


def sixty() -> None:
    x = 0
    for _ in range(6 * UNIT):
        x = x ^ 5


def thirty() -> None:
    x = 0
    if sys.argv[1] == "calls":
        for _ in range(3 * UNIT // 2):
            x = step(x)
    else:
        for _ in range(3 * UNIT):
            x = x ^ 5


def ten() -> None:
    if sys.argv[1] == "waits" and ECHO.stdin and ECHO.stdout:
        ECHO.stdin.write(b"?")
        ECHO.stdout.read(1)
        time.sleep(0.0005)
        return
    x = 0
    for _ in range(UNIT):
        x = x ^ 5


def main() -> None:
    cpu = dict.fromkeys(("sixty", "thirty", "ten"), 0.0)
    while sum(cpu.values()) < float(sys.argv[2]):
        for part in (sixty, thirty, ten):
            start = time.thread_time()
            part()
            cpu[part.__name__] += time.thread_time() - start
    print(json.dumps({"cpu": cpu}))


if __name__ == "__main__":
    main()
