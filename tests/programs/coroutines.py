"""Coroutines that await, block, interleave and are cancelled, and an asynchronous generator."""

import asyncio
import time

from work import burn


async def sleeper():
    await asyncio.sleep(0.4)
    time.sleep(0.1)


async def worker():
    for _ in range(5):
        burn(0.01)
        await asyncio.sleep(0)


async def cancelled():
    await asyncio.Event().wait()


async def stream():
    for number in range(10):
        await asyncio.sleep(0)
        yield number


async def main():
    doomed = asyncio.create_task(cancelled())
    await sleeper()
    await asyncio.gather(worker(), worker())
    doomed.cancel()
    print([number async for number in stream()])


asyncio.run(main())
