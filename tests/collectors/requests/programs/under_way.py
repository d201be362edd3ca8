"""Two requests wait until a line is read. Then they end, and three more are served."""

import sys
import threading

WAY = sys.argv[1]
EARLIER, LATER = ["/orders/1", "/orders/2"], ["/orders/3"] * 3


def work():
    pass


def idle():
    pass


def hold_on():
    print("stuck", flush=True)
    sys.stdin.readline()


def application(environ, start_response):
    environ["wait"]()
    work()
    start_response("200 OK", [])
    return [b""]


def serve(path, wait):
    application({"REQUEST_METHOD": "GET", "PATH_INFO": path, "wait": wait}, lambda status, headers: None)
    idle()


def by_threads():
    both, go = threading.Barrier(3), threading.Event()
    threads = [threading.Thread(target=serve, args=(path, lambda: (both.wait(), go.wait()))) for path in EARLIER]
    for thread in threads:
        thread.start()
    both.wait()
    hold_on()
    go.set()
    for thread in threads:
        thread.join()
    for path in LATER:
        serve(path, int)


def by_greenlets():
    from greenlet import getcurrent, greenlet

    waiting = [greenlet(serve) for _ in EARLIER]
    for each, path in zip(waiting, EARLIER, strict=True):
        each.switch(path, getcurrent().switch)
    hold_on()
    for each in waiting:
        each.switch()
    for path in LATER:
        serve(path, int)


async def endpoint(scope, receive, send):
    await receive()
    work()


async def middleware(scope, receive, send):
    await asyncio.create_task(endpoint(scope, receive, send))
    work()


async def serve_async(path, go):
    await middleware({"type": "http", "method": "GET", "path": path}, go.wait, print)
    idle()


async def by_tasks():
    go = asyncio.Event()
    tasks = [asyncio.create_task(serve_async(path, go)) for path in EARLIER]
    for _ in range(3):
        await asyncio.sleep(0)
    await asyncio.to_thread(hold_on)
    go.set()
    await asyncio.gather(*tasks)
    for path in LATER:
        await serve_async(path, go)


if WAY == "tasks":
    import asyncio

    asyncio.run(by_tasks())
else:
    globals()[f"by_{WAY}"]()
