"""Answers /N with the sum of the squares below N, on loopback, until its input ends. It first prints its port."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def square(number: int) -> int:
    return number * number


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = str(sum(square(number) for number in range(int(self.path[1:])))).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def await_end() -> None:
        sys.stdin.read()
        server.shutdown()

    threading.Thread(target=await_end, daemon=True).start()
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
