/* Telling CPython's own locks from the program's. */
#pragma once

void python_find_locks(void);
