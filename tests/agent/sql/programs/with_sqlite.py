"""Runs statements through sqlite3. Its argument, if any, is a library that is to be taken for SQLite's."""

import ctypes
import os
import sys
import time

decoys = [ctypes.CDLL(path) for path in sys.argv[1:]]

import sqlite3  # noqa: E402


class Subclass(sqlite3.Cursor):
    def execute(self, text, parameters=()):
        return super().execute(text, parameters)


def fill():
    database.execute("create table t (name)")
    with database:
        database.executemany("insert into t values (?)", [("hunter2",), ("b",), ("c",)])
        database.executemany("delete from t where name = ?", ((each,) for each in "vwxyz"))
        database.executemany("update t set name = ? where 0", {("d",), ("e",)})
    database.commit()


def look_up(times):
    return [database.execute(f"select * from t where name = 'hunter2' or {each}").fetchall() for each in range(times)]


def fetch_slowly():
    spent, began = 0, time.perf_counter()
    for _ in database.cursor(Subclass).execute("select nap() from t"):
        spent += time.perf_counter() - began
        time.sleep(0.03)
        began = time.perf_counter()
    print((spent + time.perf_counter() - began) * 1e6, flush=True)


database = sqlite3.connect(":memory:")
database.create_function("nap", 0, lambda: time.sleep(0.01))
fill()
look_up(20)
fetch_slowly()
if not os.fork():
    look_up(5)
    os._exit(0)
os.wait()
