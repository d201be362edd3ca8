"""Forks after it has lost the means to open a file."""

import os
import resource

from work import call_f

resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
call_f(5)
if (child := os.fork()) == 0:
    call_f(10)
    os._exit(0)
print(os.waitpid(child, 0)[1])
