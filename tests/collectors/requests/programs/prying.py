"""Requests whose objects print a line whenever any of their code runs."""

import sys


class Loud(dict):
    def __getitem__(self, key):
        print("item")

    get = __getattr__ = __contains__ = __getitem__


class Key(str):
    def __hash__(self):
        return hash("PATH_INFO")


class Path(str):
    def __str__(self):
        print("converted")

    encode = __str__


class Body:
    def __getattribute__(self, name):
        print("attribute", name)

    @property
    def close(self):
        print("property")

    streaming = close


def application(environ, start_response):
    return Body()


def serve(environ):
    before = sys.getrefcount(environ), len(environ)
    application(environ, print)
    print(before == (sys.getrefcount(environ), len(environ)))


environs = [Loud({Key("key"): 1, "REQUEST_METHOD": "GET", "PATH_INFO": Path("/caf\xc3\xa9")})]
environs += [{"REQUEST_METHOD": None, "PATH_INFO": 5}, {"REQUEST_METHOD": "GET", "PATH_INFO": "/a/" + "\udcff" * 9999}]
Key.__eq__ = lambda self, other: print("compared")
sys.addaudithook(lambda event, arguments: event.startswith("object.") and print(event))
for each in environs:
    serve(each)
