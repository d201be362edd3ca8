"""A master whose workers take titles of their own after the fork, and end at once."""

import os

from setproctitle import setproctitle

setproctitle("shop-master")
for role in ("mail", "billing"):
    if not os.fork():
        setproctitle(f"shop-{role} --queue {role}")
        os._exit(0)
    os.wait()
