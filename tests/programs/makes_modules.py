"""Makes functions, each in a module of its own name, and frees each once it has run."""

import time


def burn():
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        pass


for number in range(1000):
    space = {"__name__": f"made{number}", "burn": burn}
    exec(f"def made{number}(): burn()\nmade{number}()", space)
    space.clear()
