"""An asyncio server and its clients, over loopback."""

import asyncio
import socket


async def echo(reader, writer):
    writer.write(await reader.readexactly(300_000))
    await writer.drain()
    writer.close()


async def ask(address):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(bytes(300_000))
    print(len(await reader.read()))
    writer.close()


async def main():
    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        await asyncio.gather(*(ask(server.sockets[0].getsockname()) for _ in range(3)))


with socket.socket(type=socket.SOCK_DGRAM) as own:
    own.bind(("127.0.0.1", 0))
    own.sendto(b"ping", own.getsockname())
    own.recv(10)
asyncio.run(main())
