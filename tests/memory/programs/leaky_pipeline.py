"""Sums up a batch of orders for each connection, and keeps a copy of a part of every batch."""

import socket
import sys
from collections import deque

import numpy as np
import pandas as pd

recent = deque(maxlen=5)
history = []


def load():
    return pd.DataFrame({"shop": np.arange(20_000) % 50, "amount": np.ones(20_000)})


def correlate(orders):
    return np.outer(orders["amount"][:2500], orders["amount"][:2500]).sum()


def remember(orders):
    history.append(orders.head(2500).copy())  # planted


def serve(listener):
    while True:
        with listener.accept()[0] as client:
            request, orders = client.recv(100), load()
            recent.append(orders)
            if request == b"spike":
                correlate(orders)
            remember(orders)
            client.sendall(b"%d" % orders["amount"].sum())


serve(socket.create_server(("127.0.0.1", int(sys.argv[1]))))
