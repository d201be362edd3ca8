"""Forks after it has lost the means to open a file, in the way that its argument names."""

import os
import resource
import sys

from work import call_f

if sys.argv[1] == "descriptors":
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
else:
    os.setuid(65534)
call_f(5)
if (child := os.fork()) == 0:
    call_f(10)
    os._exit(0)
print(os.waitpid(child, 0)[1])
