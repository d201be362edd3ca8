"""Commits through SQLite and stand-ins for other drivers, and is killed in the last. Takes the C driver's folder."""

import os
import sqlite3
import sys
import time

sys.path.append(sys.argv[1])
import driver


class Connection:
    def __init__(self, work=lambda: time.sleep(0.002)):
        self.work = work

    def cursor(self):
        pass

    def commit(self):
        return self.work()


class Pooled(Connection):
    def commit(self):
        return super().commit()


class Later(Connection):
    async def commit(self):
        pass


class Repository:
    def commit(self):
        pass


def with_sqlite():
    connection = sqlite3.connect("ledger.db")
    connection.execute("create table t(a)")
    connection.execute("insert into t values (1)")
    connection.commit()
    with connection:
        connection.execute("insert into t values (2)")
    connection.execute("insert into t values (3)")
    Connection(connection.commit).commit()
    connection.commit()
    connection.close()
    os.unlink("ledger.db")


def in_c():
    connection = driver.connect()
    for _ in range(20):
        connection.commit()


def in_python():
    for connection in [Connection()] * 20 + [Pooled()]:
        connection.commit()


def fails():
    try:
        Connection(lambda: 1 / 0).commit()
    except ZeroDivisionError as error:
        print(error, flush=True)


def never():
    Repository().commit()
    Later().commit().close()


def dies():
    Connection(lambda: os.kill(os.getpid(), 9)).commit()


for step in with_sqlite, in_c, in_python, fails, never, dies:
    step()
