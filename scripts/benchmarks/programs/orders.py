"""A workload of coroutines and generators: asyncio workers take orders from a queue, price them and reserve stock."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

ORDERS = 300
WORKERS = 8


@dataclass
class Line:
    product: str
    quantity: int
    cents: int

    @property
    def total(self) -> int:
        return self.quantity * self.cents


class Warehouse:
    def __init__(self) -> None:
        self.reserved: Counter[str] = Counter()
        self.connections = asyncio.Semaphore(WORKERS // 2)

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[None]:
        async with self.connections:
            await asyncio.sleep(0)
            yield

    async def reserve(self, order: list[Line]) -> None:
        async with self.connection():
            for line in order:
                self.reserved[line.product] += line.quantity


def lines_of(number: int) -> Iterator[Line]:
    for position in range(1 + number % 7):
        product = (number * 31 + position * 17) % 400
        yield Line(f"P{product:04d}", 1 + (number + position) % 12, 199 + product * 13)


def discounted(order: list[Line]) -> Iterator[int]:
    for line in order:
        yield line.total * 9 // 10 if line.quantity >= 10 else line.total


async def incoming() -> AsyncIterator[list[Line]]:
    for number in range(ORDERS):
        yield list(lines_of(number))


async def work(queue: asyncio.Queue[list[Line]], warehouse: Warehouse) -> int:
    revenue = 0
    while order := await queue.get():
        await warehouse.reserve(order)
        revenue += sum(discounted(order))
    return revenue


async def serve() -> int:
    queue: asyncio.Queue[list[Line]] = asyncio.Queue(32)
    warehouse = Warehouse()
    workers = [asyncio.create_task(work(queue, warehouse)) for _ in range(WORKERS)]
    async for order in incoming():
        await queue.put(order)
    for _ in workers:
        await queue.put([])
    return sum(await asyncio.gather(*workers))


def prepare() -> Callable[[], int]:
    return lambda: asyncio.run(serve())
