/* The signals that the job handles, and those that kill it. */
#pragma once

/* Has the handlers that are already in place recorded too. */
void signals_watch(void);
/* The calling thread is about to start another, so a crash will have to say which of them it struck. */
void signals_expect_thread(void);
/* Has a stack overflow of the calling thread seen too. */
void signals_guard_thread(void);
/* The trace is over: the crashes that have no handler get their default action back. */
void signals_drop_guards(void);
