"""Calls a WSGI and an ASGI application as a server would. Prints each route's milliseconds."""

import asyncio
import json
import time

measured = {}


def burn():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        pass


def look_up():
    time.sleep(0.03)


def timed(name, began, clock=time.perf_counter):
    measured[name] = measured.get(name, 0) + (clock() - began) * 1e3


def application(environ, start_response):
    burn() if environ["REQUEST_METHOD"] == "POST" else look_up()


class Middleware:
    def __call__(self, environ, start_response):
        application({**environ, "PATH_INFO": "/rewritten"}, lambda *_: environ)


async def fetch():
    await asyncio.sleep(0.03)


async def asgi(scope, receive, send):
    await asyncio.gather(fetch(), fetch())


async def serve():
    await asgi({"type": "lifespan"}, None, None)
    for number in range(10):
        began = time.perf_counter()
        await asgi({"type": "http", "method": "GET", "path": f"/prices/{number}"}, None, None)
        timed("awaited", began)


for number in range(10):
    began = time.perf_counter()
    Middleware()({"REQUEST_METHOD": "GET", "SCRIPT_NAME": "/shop", "PATH_INFO": f"/orders/{number}"}, None)
    timed("slept", began)
    began = time.thread_time()
    Middleware()({"PATH_INFO": "/checkout", "QUERY_STRING": "card=secret", "REQUEST_METHOD": "POST"}, None)
    timed("burned", began, time.thread_time)
asyncio.run(serve())
print(json.dumps(measured))
