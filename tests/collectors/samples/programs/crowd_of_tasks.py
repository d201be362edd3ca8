"""Thousands of tasks wait long, while short ones come and go. Prints each kind's milliseconds of waiting."""

import asyncio
import json
import sys
import time

measured = {"many": 0, "few": 0, "brief": 0}


async def timed(kind, awaitable):
    began = time.perf_counter()
    await awaitable
    measured[kind] += (time.perf_counter() - began) * 1e3


async def many(end):
    await timed("many", end.wait())


async def few(end):
    await timed("few", end.wait())


async def brief():
    await timed("brief", asyncio.sleep(0.02))


async def main(count, seconds):
    end, until = asyncio.Event(), time.perf_counter() + seconds
    crowd = [asyncio.create_task((many if number < count * 3 // 4 else few)(end)) for number in range(count)]
    while time.perf_counter() < until:
        await asyncio.gather(*(brief() for _ in range(count // 20)))
    end.set()
    await asyncio.wait(crowd)


asyncio.run(main(int(sys.argv[1]), float(sys.argv[2])))
print(json.dumps(measured))
