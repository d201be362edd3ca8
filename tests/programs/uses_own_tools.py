"""Watches its own calls with cProfile, sys.setprofile, sys.settrace and sys.monitoring, and prints what they saw."""

import cProfile
import sys

from work import call_f, f


def with_cprofile():
    profile = cProfile.Profile()
    profile.enable()
    call_f(10)
    profile.disable()
    print(sorted((getattr(entry.code, "co_name", entry.code), entry.callcount) for entry in profile.getstats()))


def with_hook(install):
    def note(frame, event, _):
        seen.append((frame.f_code.co_name, event))
        return note

    seen = []
    install(note)
    call_f(10)
    install(None)
    # If builtins are being watched already, CPython also reports the return of the call that installs the hook.
    print([step for step in seen if step != ("with_hook", "c_return")])


def with_monitoring():
    def started(code, _):
        seen.append(code.co_name)
        return monitoring.DISABLE if code is f.__code__ else None

    seen, monitoring = [], getattr(sys, "monitoring", None)
    if monitoring:
        monitoring.use_tool_id(monitoring.COVERAGE_ID, "own")
        monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.PY_START, started)
        monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.PY_START)
    call_f(10)
    if monitoring:
        monitoring.set_events(monitoring.COVERAGE_ID, 0)
    print(seen)


def afterwards():
    divmod(1, 1)


with_cprofile()
with_hook(sys.setprofile)
with_hook(sys.settrace)
with_monitoring()
afterwards()
