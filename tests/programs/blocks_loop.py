"""A handler, which a library runs as a task of its own, awaits, sleeps and computes. Another task takes short steps."""

import asyncio
import time

middleware = {"__name__": "middleware"}
SOURCE = "import asyncio\nasync def call_next(handler): await asyncio.create_task(handler())"
exec(compile(SOURCE, "/site-packages/middleware.py", "exec"), middleware)


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def reads_config():
    time.sleep(0.03)


def scores():
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        pass


async def fetches_rates():
    await asyncio.sleep(0.05)


async def handler():
    await fetches_rates()
    reads_config()
    scores()


async def takes_turns():
    for _ in range(100):
        burn(0.0003)
        await asyncio.sleep(0)


async def main():
    for _ in range(2):
        await middleware["call_next"](handler)
    await takes_turns()


asyncio.run(main())
