"""Has tasks that await for ever, of asyncio's or of gevent's. Each line of its input wakes the one in `answers`."""

import asyncio
import os
import sys

if sys.argv[1] == "gevent":
    import gevent
    import gevent.os
    import greenlet

    def fetch_price():
        gevent.sleep(3600)

    def quote():
        fetch_price()

    def answers():
        while gevent.os.nb_read(0, 1):
            print(greenlet.gettrace(), flush=True)

    def main():
        for _ in range(3):
            gevent.spawn(quote)
        gevent.spawn_later(0, print, "ready", flush=True)
        answers()

    os.set_blocking(0, False)
    main()
else:

    async def fetch_price():
        await asyncio.Event().wait()

    async def prices():
        yield await fetch_price()

    async def quote():
        async for _ in prices():
            pass

    async def answers(reader):
        while await reader.read(1):
            print(None, flush=True)

    async def main():
        tasks = [asyncio.create_task(quote()) for _ in range(3)]
        reader = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        print("ready", flush=True)
        await answers(reader)
        return tasks

    asyncio.run(main())
