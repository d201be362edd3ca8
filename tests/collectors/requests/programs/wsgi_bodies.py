"""Calls WSGI applications as a server would, through middleware, and prints the milliseconds of each request."""

import io
import json
import time
from wsgiref.handlers import SimpleHandler


def work():
    time.sleep(0.01)


def chunks():
    for _ in range(2):
        work()
        yield b"x"


class Closing:
    def __iter__(self):
        return chunks()

    def close(self):
        work()


class Stepping:
    left = 2

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        work()
        return b"x"


class Iterable:
    def __iter__(self):
        return chunks()


def whole():
    work()
    return [b"x"]


def failing():
    work()
    raise ValueError


BODIES = {"list": whole, "generator": chunks, "closing": Closing, "stepping": Stepping, "iterable": Iterable}
BODIES |= {"failing": failing, "mapped": lambda: map(bytes, chunks())}


def application(e, respond):
    respond("200 OK", [])
    return BODIES[e["PATH_INFO"].split("/")[1]]()


class Middleware:
    def __call__(self, *arguments):
        return application(dict(arguments[0]), arguments[1])


def lazy(environ, start_response):
    yield from application({**environ, "PATH_INFO": "/generator"}, start_response)


def idle():
    time.sleep(0.005)


def serve(kind, number):
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": f"/{kind}/{number}", "QUERY_STRING": "key=hunter"}
    handler = SimpleHandler(io.BytesIO(), io.BytesIO(), io.StringIO(), {**environ, "SERVER_PROTOCOL": "HTTP/1.0"})
    began = time.perf_counter()
    handler.run(lazy if kind == "lazy" else Middleware())
    took = time.perf_counter() - began
    idle()
    return took * 1000


print(json.dumps({kind: [serve(kind, number) for number in range(3)] for kind in [*BODIES, "lazy"]}))
