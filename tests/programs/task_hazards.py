"""Coroutines in unusual places. Each function whose name begins with `naps` awaits a pause of 50 ms, once."""

import asyncio
import gc
import os
import threading
import time
import types

PAUSE = 0.05


@types.coroutine
def hand_over():
    yield


class Wrapped:
    def __init__(self, coroutine):
        self.coroutine = coroutine

    def __await__(self):
        return (yield from self.coroutine.__await__())


async def naps_by_hand():
    await hand_over()


async def naps_across_threads():
    await hand_over()


async def naps_until_dropped():
    await hand_over()


async def naps_behind_a_generator():
    await asyncio.sleep(PAUSE)


async def naps_after_a_cancel():
    await asyncio.sleep(PAUSE)


async def naps_eagerly():
    await asyncio.sleep(PAUSE)


async def naps_in_a_child():
    await asyncio.sleep(PAUSE)


async def naps_deep_down(depth):
    await (naps_deep_down(depth - 1) if depth else asyncio.sleep(PAUSE))


async def delegates():
    await Wrapped(naps_behind_a_generator())


async def resists():
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        await naps_after_a_cancel()


async def holds():
    await resists()


class OwnTask(asyncio.Task):
    pass


async def starts_tasks():
    task = OwnTask(holds())
    asyncio.create_task(naps_deep_down(0)).cancel()
    await asyncio.sleep(0)
    task.cancel()
    await task
    asyncio.get_running_loop().set_task_factory(getattr(asyncio, "eager_task_factory", None))
    await asyncio.create_task(naps_eagerly())


async def main():
    await delegates()
    await starts_tasks()
    await naps_deep_down(300)


def drive(coroutine, finish):
    coroutine.send(None)
    time.sleep(PAUSE)
    finish(coroutine)


def finish(coroutine):
    next(coroutine.__await__(), None)


def finish_elsewhere(coroutine):
    (thread := threading.Thread(target=finish, args=[coroutine])).start()
    thread.join()


async def forks():
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        await hand_over()
        os._exit(0)


forking = forks()
for _ in forking.__await__():
    asyncio.run(naps_in_a_child())
drive(naps_by_hand(), finish)
drive(naps_across_threads(), finish_elsewhere)
drive(naps_until_dropped(), id)
gc.collect()
asyncio.run(main())
time.sleep(PAUSE)
print("done")
