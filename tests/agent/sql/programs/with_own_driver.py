"""A DB-API driver in Python, a layer above it, and a class that only looks like a cursor."""

import asyncio
import threading
import time


class Cursor:
    def execute(self, operation, parameters=None):
        time.sleep(0.002)
        if "missing" in operation:
            raise LookupError(operation)

    def executemany(self, operation, rows):
        for row in rows:
            self.execute(operation, row)

    def fetchall(self):
        return []


class Connection:
    def cursor(self):
        return Cursor()

    def commit(self):
        pass


class LoggingCursor(Cursor):
    def execute(self, *arguments, **keywords):
        return Connection().cursor().execute(*arguments, **keywords)


class Shell:
    def execute(self, command):
        pass

    def fetchall(self):
        pass


def directly():
    for number in range(10):
        Cursor().execute(f"SELECT a FROM t WHERE b = 'hunter2' AND c = {number}")
    Cursor().executemany("INSERT INTO t VALUES (%s)", (("hunter2",) for _ in range(3)))
    Connection().commit()


def through_a_layer():
    for _ in range(5):
        LoggingCursor().execute(operation="DELETE FROM t WHERE b = %(b)s", parameters={"b": "hunter2"})


async def in_tasks():
    """Only library code is on these tasks' stacks."""
    library = {"__name__": "library"}
    exec(compile("async def run(cursor): cursor.execute('VACUUM')", "/site-packages/library.py", "exec"), library)
    await asyncio.gather(library["run"](Cursor()), library["run"](Cursor()))


def fails():
    try:
        Cursor().execute("SELECT missing")
    except LookupError as error:
        print(error, error.__traceback__.tb_next.tb_frame.f_code.co_name)


directly()
threads = [threading.Thread(target=through_a_layer) for _ in range(4)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
asyncio.run(in_tasks())
fails()
Shell().execute("login hunter2")
