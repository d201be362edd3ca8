"""Serves ASGI requests side by side, and prints the milliseconds that the outermost middleware measured for each."""

import asyncio
import json
import time
from collections import defaultdict

took = defaultdict(list)


def blocking():
    time.sleep(0.02)


async def pause():
    await asyncio.sleep(0.03)


async def endpoint(scope, receive, send):
    if scope["type"] != "http":
        return
    if scope["path"].startswith("/pool"):
        await asyncio.to_thread(blocking)
    elif scope["path"].startswith("/both"):
        await asyncio.gather(pause(), pause())
    else:
        await pause()
    await send({"type": "http.response.start", "status": 200})


async def in_a_task(s, r, t):
    await asyncio.create_task(endpoint(dict(s), r, t))


async def timing(scope, receive, send):
    began = time.perf_counter()
    await in_a_task(scope, receive, send)
    took[scope.get("path", "/").split("/")[1]].append((time.perf_counter() - began) * 1000)


async def ignore(message=None):
    pass


async def main():
    await timing({"type": "lifespan"}, ignore, ignore)
    await timing({"type": "websocket", "path": "/chat/1"}, ignore, ignore)
    await asyncio.to_thread(blocking)
    scopes = [
        {"type": "http", "method": "POST", "path": f"/{kind}/{n}"} for n in range(4) for kind in ("one", "both", "pool")
    ]
    await asyncio.gather(*(timing(scope, ignore, ignore) for scope in scopes))


asyncio.run(main())
print(json.dumps(took))
