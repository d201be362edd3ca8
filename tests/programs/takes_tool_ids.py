"""Uses each sys.monitoring tool id in turn, and then all but one at once, and prints what it sees."""

import sys

from work import call_f

monitoring = sys.monitoring
START = monitoring.events.PY_START
use_tool_id = monitoring.use_tool_id


def watch(tool):
    seen = []
    print(monitoring.get_tool(tool), use_tool_id(tool, "own"), monitoring.get_events(tool))
    print(monitoring.register_callback(tool, START, lambda code, _: seen.append(code.co_name)))
    monitoring.set_events(tool, START)
    call_f(10)
    unselected()
    monitoring.set_events(tool, 0)
    monitoring.register_callback(tool, START, None)
    print(seen)


def unselected():
    pass


unselected()
for tool in 4, 3, 5, 0, 1, 2:
    watch(tool)
    monitoring.free_tool_id(tool)
for tool in range(6):
    monitoring.free_tool_id(tool)
for tool in range(5):
    watch(tool)
monitoring.restart_events()
call_f(10)
