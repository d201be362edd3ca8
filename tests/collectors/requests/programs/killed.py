"""Forks in one request, and is killed in another."""

import os
import signal


def in_child():
    pass


def application(environ, start_response):
    if environ["PATH_INFO"] == "/fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    if environ["PATH_INFO"] == "/forking":
        if not os.fork():
            os._exit(in_child() or 0)
        os.wait()
    return []


for path in ["/fine"] * 7 + ["/forking", "/fatal"]:
    application({"REQUEST_METHOD": "GET", "PATH_INFO": path}, print)
