/* The heap events of a job whose allocator is a sanitizer's. */
#pragma once

/* If there is such an allocator, it reports to the trace from now on, and its functions get no tracers. */
void heap_follow_sanitizer(void);
