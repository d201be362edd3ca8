/* Recording an event with the stack that caused it. trace.h declares the rest. */
#pragma once

/* Reads the session's selections. */
void events_configure(void);
