"""The database of the FastAPI and gevent shops, and the stall that one search in a hundred has."""

import itertools
import sqlite3
from time import sleep  # It blocks the whole thread, whatever gevent patches later.

database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE shop_item (id INTEGER PRIMARY KEY, price INTEGER)")
database.executemany("INSERT INTO shop_item (price) VALUES (?)", [(number,) for number in range(25)])
visits = itertools.count(1)


def price_of(number):
    return database.execute(f"SELECT price FROM shop_item WHERE id = {number}").fetchone()[0]


def order_total():
    return sum(price_of(each) for each in range(1, 26))


def rebuild_index():
    sleep(0.3)


def look_up():
    if next(visits) % 100 == 0:
        rebuild_index()
