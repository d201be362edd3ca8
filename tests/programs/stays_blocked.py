"""Has a thread in each of five functions for good, and then says so."""

import asyncio
import os
import socket
import sys
import threading
import time

lock, (pipe, _), server = threading.Lock(), os.pipe(), socket.create_server(("127.0.0.1", 0))


def for_pipe():
    os.read(pipe, 1)


def for_network():
    loop.run_until_complete(loop.sock_accept(server))


def for_lock():
    lock.acquire()


def for_sleep():
    time.sleep(1000)


def for_child():
    os.waitpid(child, 0)


if (child := os.fork()) == 0:
    os._exit(len(sys.stdin.read()))
loop = asyncio.new_event_loop()
server.setblocking(False)
lock.acquire()
for function in (for_pipe, for_network, for_lock, for_sleep, for_child):
    threading.Thread(target=function, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
