"""Is refused, talks, and is killed while it waits for an answer. It leaves its server's port in `ports`."""

import os
import signal
import socket
import threading
import time


def refused():
    with socket.socket() as client:
        client.settimeout(60)
        print(client.connect_ex(server.getsockname()), flush=True)


def talks():
    server.listen()
    client = socket.socket()
    client.connect(server.getsockname())
    client.sendall(b"hello")
    client.recv(10)


def is_in_recvfrom(thread):
    with open(f"/proc/self/task/{thread.native_id}/syscall") as call:
        return call.read().startswith("45 ")


server = socket.socket()
server.bind(("127.0.0.1", 0))
with open("ports", "w") as ports:
    print(server.getsockname()[1], file=ports)
refused()
talker = threading.Thread(target=talks)
talker.start()
while not is_in_recvfrom(talker):
    time.sleep(0.001)
os.kill(os.getpid(), signal.SIGKILL)
