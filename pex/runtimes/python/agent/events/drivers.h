/* Finding the connections of Python's DB-API drivers: the classes that have both `commit` and `cursor`. */
#pragma once

/* If commits are traced, finds those that exist, and watches for more. It needs the GIL, inside `python_step_aside`. */
void drivers_watch(void);
