/* mlockall, which must find the job no larger than it is without the agent. */
#pragma once

/* In a job that was already running: if it has locked its memory, unlocks what is the agent's. */
void memory_locks_review(void);
