"""A flood of 5,000 different paths, with real routes before it and after it. The argument says what kind of flood."""

import itertools
import sys

ROUTES = ("/early", "/late", "/orders/7/lines")


def application(environ, start_response):
    is_found = environ["PATH_INFO"] in ROUTES or sys.argv[1] != "missing"
    start_response("200 OK" if is_found else "404 Not Found", [])
    return []


def get(path):
    application({"REQUEST_METHOD": "GET", "PATH_INFO": path}, lambda status, headers: None)


get("/early")
for letters in itertools.islice(itertools.product("ghijklmnop", repeat=4), 5000):
    word = "".join(letters)
    get({"missing": f"/{word}.php", "slugs": f"/articles/{word}", "scattered": f"/{word}/{word}"}[sys.argv[1]])
for path in ROUTES * 5:
    get(path)
