"""Tasks that await in many ways, under the loop that is named. Prints how long each function took by its own clock."""

import asyncio
import json
import sys
import time
from collections import Counter

took = Counter()


def note(name, began):
    took[name] += (time.perf_counter() - began) * 1e6


async def backend():
    await sleep(0.02)


async def slow_await():
    began = time.perf_counter()
    await backend()
    note("slow_await", began)


async def blocker():
    time.sleep(0.03)


async def part():
    began = time.perf_counter()
    await sleep(0.05)
    sum(range(100_000))
    note("part", began)


async def fans_out():
    began = time.perf_counter()
    await side_by_side(*[part] * 6)
    note("fans_out", began)


async def rows():
    for row in range(3):
        began = time.perf_counter()
        await sleep(0.01)
        note("rows", began)
        yield row


def numbers():
    yield from range(2)


async def reads_rows():
    async for _ in rows():
        for _ in numbers():
            await sleep(0.01)


async def never_answers():
    began = time.perf_counter()
    try:
        await sleep(60)
    finally:
        note("never_answers", began)


async def relay(left, done):
    await sleep(0)
    start(relay, left - 1, done) if left else done.set()


async def main():
    for _ in range(3):
        await slow_await()
    await blocker()
    await fans_out()
    await reads_rows()
    await gives_up()
    start(relay, 300, done := Event())
    await done.wait()


if sys.argv[1] == "trio":
    import trio
    from trio import Event, sleep

    async def side_by_side(*functions):
        async with trio.open_nursery() as nursery:
            for function in functions:
                nursery.start_soon(function)

    async def gives_up():
        with trio.move_on_after(0.04):
            await never_answers()

    start = trio.lowlevel.spawn_system_task
    trio.run(main)
else:
    from asyncio import Event, sleep

    async def side_by_side(first, second, *others):
        async with asyncio.TaskGroup() as group:
            group.create_task(first())
            await asyncio.gather(second(), *[function() for function in others])

    async def gives_up():
        try:
            async with asyncio.timeout(0.04):
                await never_answers()
        except TimeoutError:
            pass

    def start(function, *arguments):
        return asyncio.create_task(function(*arguments))

    __import__(sys.argv[1]).run(main())
print(json.dumps(took))
