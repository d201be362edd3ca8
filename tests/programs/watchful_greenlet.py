"""Prints the attributes that a suspended greenlet was asked for while a collection was made."""

import greenlet

import pex

asked = []


class Watchful(greenlet.greenlet):
    def __getattribute__(self, name):
        asked.append(name)
        return super().__getattribute__(name)


main = greenlet.getcurrent()
suspended = Watchful(lambda: main.switch())
suspended.switch()
asked.clear()
with pex.collect("CALLTREE"):
    pass
print(asked)
