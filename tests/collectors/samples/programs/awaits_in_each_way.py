"""One task reaches `nap` in each way in turn. Prints how many milliseconds `nap` took below each."""

import asyncio
import json
import sys
import time

measured = {}


async def nap(way):
    began = time.perf_counter()
    await asyncio.sleep(0.25)
    measured[way] = measured.get(way, 0) + (time.perf_counter() - began) * 1e3


async def naps(way):
    yield await nap(way)


class Awaitable:
    def __await__(self):
        return nap("by_object").__await__()


async def by_gather():
    await asyncio.gather(nap("by_gather"), nap("by_gather"))


async def by_task():
    await asyncio.create_task(nap("by_task"))


async def by_wait():
    await asyncio.wait([asyncio.create_task(nap("by_wait"))])


async def by_wait_for():
    await asyncio.wait_for(nap("by_wait_for"), 60)


async def by_shield():
    await asyncio.shield(nap("by_shield"))


async def by_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(nap("by_group"))


async def by_loop():
    async for _ in naps("by_loop"):
        pass


async def by_object():
    await Awaitable()


async def compute():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        pass


async def delegates():
    await asyncio.gather(compute())


async def main():
    await asyncio.sleep(0.05)
    for way in (by_gather, by_task, by_wait, by_wait_for, by_shield, by_group, by_loop, by_object, delegates):
        await way()


__import__(sys.argv[1]).run(main())
print(json.dumps(measured))
