import _thread
import os


def спроси():
    for _ in range(300):
        os.getpgrp()


def tell():
    for _ in range(200):
        os.getsid(0)
    done.release()


спроси()
done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(tell, ())
done.acquire()
