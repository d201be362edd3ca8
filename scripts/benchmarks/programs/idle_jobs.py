"""As the first process of a PID namespace: starts idle jobs and an *ALL session, and prints its runner's CPU time."""

import json
import os
import subprocess
import sys
import time

import psutil


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])


def main() -> None:
    pex, count, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    if os.getpid() != 1:
        sys.exit("It needs a PID namespace of its own.")
    jobs = {subprocess.Popen(["sleep", "infinity"]).pid for _ in range(count)}
    subprocess.run([pex, "start", "IDLE", "MYSTATS", "--replace"], check=True)
    [runner] = [child for child in psutil.Process().children() if child.pid not in jobs]
    cpu, began = cpu_seconds(runner), time.monotonic()
    time.sleep(seconds)
    print(json.dumps({"cpu": cpu_seconds(runner) - cpu, "elapsed": time.monotonic() - began}))
    subprocess.run([pex, "stop", "IDLE"], check=True)


if __name__ == "__main__":
    main()
