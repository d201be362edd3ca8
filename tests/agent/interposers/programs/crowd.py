"""So many live threads or processes, each of which calls 200 functions through 3 others, twice, and writes a byte."""

import os
import sys
import threading

kind, count = sys.argv[1], int(sys.argv[2])
file = os.open("marks", os.O_WRONLY | os.O_CREAT)
exec("".join(f"def view_{number}(): pass\n" for number in range(200)))
exec("".join(f"def route_{number}():\n for view in VIEWS: view()\n mark()\n" for number in range(3)))
VIEWS = [globals()[f"view_{number}"] for number in range(200)]
ROUTES = [globals()[f"route_{number}"] for number in range(3)]
leave, release = os.pipe()
arrivals, arrive = os.pipe()


def mark():
    os.write(file, b".")


def serve():
    for route in ROUTES * 2:
        route()
    os.write(arrive, b".")
    os.read(leave, 1)


for _ in range(count):
    if kind == "threads":
        threading.Thread(target=serve).start()
    elif not os.fork():
        serve()
        os._exit(0)
    os.read(arrivals, 1)
os.write(release, b"." * count)
for _ in range(count * (kind != "threads")):
    os.wait()
