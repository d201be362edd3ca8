"""Each route of an ASGI application hands its work on in another way. Prints each one's milliseconds."""

import asyncio
import json
import sys
import time

measured = {}


def work():
    time.sleep(0.15)


async def by_thread():
    await asyncio.to_thread(work)


async def by_two_threads():
    loop = asyncio.get_running_loop()
    await asyncio.gather(*(loop.run_in_executor(None, work) for _ in range(2)))


async def by_late_await():
    """The job is asleep before any task waits for it."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    time.sleep(0.003)
    await future


async def by_anyio():
    await anyio.to_thread.run_sync(work)


async def by_asgiref():
    await asgiref.sync.sync_to_async(work)()


async def by_inner_application():
    """As Starlette's middleware does, it calls the application again in a task of a group."""

    async def inner(scope, receive, send):
        await anyio.to_thread.run_sync(work)

    async with anyio.create_task_group() as group:
        group.start_soon(inner, {"type": "http", "method": "GET", "path": "/by_inner_application"}, None, None)


async def application(scope, receive, send):
    await globals()[scope["path"][1:]]()


async def serve(ways):
    if "by_anyio" in ways:
        await anyio.sleep(0)  # It imports its backend.
    await asyncio.sleep(0.05)
    for way in ways * 2:
        began = time.perf_counter()
        await application({"type": "http", "method": "GET", "path": f"/{way}"}, None, None)
        measured[way] = measured.get(way, 0) + (time.perf_counter() - began) * 1e3


if "by_anyio" in sys.argv:
    import anyio.to_thread
    import asgiref.sync
asyncio.run(serve(sys.argv[1:]))
print(json.dumps(measured))
