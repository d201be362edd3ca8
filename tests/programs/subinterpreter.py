"""Runs code in a second interpreter, between two calls in the first."""

import _testcapi

from work import f

f()
_testcapi.run_in_subinterp("def elsewhere(): print('elsewhere', flush=True)\nelsewhere()")
f()
