"""Serves 30 connections on one port and one on another, and prints the two ports."""

import socket

with socket.create_server(("127.0.0.1", 0)) as busy, socket.create_server(("127.0.0.1", 0)) as quiet:
    for server, source in [(busy, "127.0.0.1")] * 20 + [(busy, "127.0.0.2")] * 10 + [(quiet, "127.0.0.1")]:
        with socket.create_connection(server.getsockname(), source_address=(source, 0)) as client:
            client.send(b"ask")
            with server.accept()[0] as served:
                served.send(served.recv(3) * 2)
            client.recv(6)
    print(busy.getsockname()[1], quiet.getsockname()[1])
