"""Serves requests to itself, of which a few are slow for a known reason. Prints each one's microseconds as JSON."""

import asyncio
import json
import os
import sqlite3
import sys
import time

database = sqlite3.connect(":memory:")
took = {}


def stalls():
    time.sleep(0.15)


def computes():
    end = time.thread_time() + 0.05
    while time.thread_time() < end:
        pass


def queries():
    for number in range(30):
        database.execute(f"SELECT {number}").fetchall()


def pauses(seconds):
    sys.modules.get("gevent", time).sleep(seconds)


def wanders(depth):
    """Has thousands of paths, more than a request's log can hold."""
    for step in (left, right) if depth else ():
        step(depth - 1)
    end = time.thread_time() + 0.00005
    while time.thread_time() < end:
        pass


def left(depth):
    wanders(depth)


def right(depth):
    wanders(depth)


def wsgi(environ, start_response):
    turn = environ["turn"]
    pauses(0.3 if turn == 7 else 0.001)
    if turn == 30:
        stalls()
        queries()
    if turn == -1:
        computes()
        wanders(10)
        stalls()
    start_response("200 OK", [])
    return [b""]


def call_wsgi(turn, path="/orders/7"):
    began = time.monotonic()
    wsgi({"REQUEST_METHOD": "GET", "PATH_INFO": path, "wsgi.version": (1, 0), "turn": turn}, lambda *_: None)
    took[turn] = (time.monotonic() - began) * 1e6


async def fetches(seconds):
    await asyncio.sleep(seconds)


async def asgi(scope, receive, send):
    turn = scope["turn"]
    await asyncio.gather(fetches(0.3 if turn == 7 else 0.001))
    if turn == 30:
        stalls()
        queries()
        await asyncio.get_running_loop().run_in_executor(None, computes)


async def call_asgi(turn):
    await asyncio.sleep(0.01 * turn if turn < 30 else 0.5)
    began = time.monotonic()
    await asgi({"type": "http", "method": "GET", "path": "/orders/7", "turn": turn}, asyncio.sleep, asyncio.sleep)
    took[turn] = (time.monotonic() - began) * 1e6


async def serve_asgi():
    await asyncio.gather(*map(call_asgi, range(31)))


if sys.argv[1] == "asgi":
    asyncio.run(serve_asgi())
elif sys.argv[1] == "gevent":
    import gevent

    gevent.joinall([gevent.spawn_later(0.01 * turn if turn < 30 else 0.5, call_wsgi, turn) for turn in range(31)])
else:
    for turn in range(31):
        call_wsgi(turn)
    if os.fork() == 0:
        call_wsgi(-1, "/child")
        os.kill(os.getpid(), 9)
    os.wait()
print(json.dumps(took))
