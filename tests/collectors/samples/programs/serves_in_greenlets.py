"""Serves each request in a new greenlet, in the main thread or another, and writes how many milliseconds each route
was suspended. The route that takes the most CPU time is the quickest."""

import gc
import json
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import gevent

measured = Counter()


def pause(name, seconds):
    began = time.monotonic()
    gevent.sleep(seconds)
    measured[name] += (time.monotonic() - began) * 1e3


def application(environ, start_response):
    name = environ["PATH_INFO"][1:]
    if name == "busy":
        sum(range(200_000))
    else:
        list(map(pause, [name], [1.2 if name == "slow" else 0.6]))  # A C function is between the two frames.


def serve():
    for age in (None, 0, 2):
        paths = ["/slow", "/quick"] * 3 + ["/busy"]
        requests = [gevent.spawn(application, {"REQUEST_METHOD": "GET", "PATH_INFO": path}, None) for path in paths]
        if age is not None:
            gc.collect(age)
        gevent.joinall(requests)


if sys.argv[1] == "main":
    serve()
else:
    thread = threading.Thread(target=serve)
    thread.start()
    thread.join()
Path("measured.json").write_text(json.dumps(measured))
