"""Calls that pass in and out of the json package, inside and outside a function to trigger on."""

import json
import time

from work import burn, call_f


def encode(_):
    burn(0.05)
    call_f(1)


def payday(again):
    json.dumps(object(), default=encode)
    if again:
        payday(False)


def uses_builtins():
    sorted([3, 1, 2], key=lambda number: divmod(number, 2))
    time.sleep(0.1)
    try:
        [].pop()
    except IndexError:
        call_f(0)


call_f(100)
payday(True)
call_f(100)
payday(False)
uses_builtins()
