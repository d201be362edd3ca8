"""150 idle threads and one busy one."""

import threading

from work import burn, call_f


def idle():
    finished.wait()


finished = threading.Event()
for _ in range(150):
    threading.Thread(target=idle).start()
call_f(100_000)
burn(0.2)
finished.set()
