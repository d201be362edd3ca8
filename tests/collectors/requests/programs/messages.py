"""A worker with no web in it."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

pool = ThreadPoolExecutor(1)


def store():
    time.sleep(0.01)


def handle(number):
    if number % 100 == 0:
        pool.submit(store).result()


async def handle_later():
    await asyncio.sleep(0.01)


async def main():
    await asyncio.gather(*(handle_later() for _ in range(5)))


store()
for each in range(300):
    handle(each)
asyncio.run(main())
