/* The CPU time of a runtime's garbage collections, for the procedure that set each off. */
#pragma once

/* These bracket a collection. The counted procedures that it calls, such as finalizers, keep their own time. */
void gc_time_begin(void);
void gc_time_end(void);
