"""Interpreters with GILs of their own make cursors side by side."""

import threading
from concurrent import interpreters

WORK = """
for _ in range(3000):
    class Cursor:
        def execute(self, statement): pass
        def fetchall(self): pass
    Cursor().execute("select 1")
"""


def run():
    interpreter = interpreters.create()
    interpreter.exec(WORK)
    interpreter.close()


threads = [threading.Thread(target=run) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
