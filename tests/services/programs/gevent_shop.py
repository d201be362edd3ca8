"""A gevent server with an N+1 query, a slow wait in a greenlet and a stall in one request of a hundred."""

import sys

import catalogue
import gevent
from gevent import monkey
from gevent.pywsgi import WSGIServer


def fetch_rate():
    gevent.sleep(0.1)


def application(environment, start):
    section = environment["PATH_INFO"].split("/")[1]
    answer = {"orders": catalogue.order_total, "rate": fetch_rate, "search": catalogue.look_up}[section]()
    start("200 OK", [])
    return [str(answer).encode()]


monkey.patch_all(ssl=False)
WSGIServer(("127.0.0.1", int(sys.argv[1])), application, log=None).serve_forever()
