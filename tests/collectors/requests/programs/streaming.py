"""Three responses of wsgiref stall after their first part until a line is read. Then each is served once more."""

import io
import sys
import threading
from wsgiref.handlers import SimpleHandler

PATHS = ["/generator", "/iterator", "/slow-client"]
stalled, go = threading.Barrier(len(PATHS) + 1), threading.Event()


def work():
    return b"part"


def idle():
    pass


def stall():
    if not go.is_set():
        stalled.wait()
        go.wait()


def parts(between):
    yield b"first"
    between()
    yield work()
    yield work()


class Parts:
    def __init__(self):
        self.rest = parts(stall)

    def __iter__(self):
        return self

    def __next__(self):
        return next(self.rest)


class SlowClient(io.BytesIO):
    def write(self, data):
        stall()
        return len(data)


def application(environ, start_response):
    start_response("200 OK", [])
    path = environ["PATH_INFO"]
    return Parts() if path == "/iterator" else parts(stall if path == "/generator" else int)


def serve(path):
    client = SlowClient() if path == "/slow-client" else io.BytesIO()
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": path, "SERVER_PROTOCOL": "HTTP/1.0"}
    SimpleHandler(io.BytesIO(), client, sys.stderr, environ).run(application)
    idle()


threads = [threading.Thread(target=serve, args=(path,)) for path in PATHS]
for thread in threads:
    thread.start()
stalled.wait()
print("stuck", flush=True)
sys.stdin.readline()
go.set()
for thread in threads:
    thread.join()
for path in PATHS:
    serve(path)
