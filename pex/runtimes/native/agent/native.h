/* Native hooks as a whole: putting them into the objects that the session wants, and following its state. */
#pragma once

#include "agent/calls/thread.h"

/* Whether `native_catch_up` has anything to do for this thread. It is quick, for hooks that are idle. */
bool native_has_news(struct thread *thread);
/* The next two functions are called through `own_stack_run`. */
void native_catch_up(void *unused);
void native_name(void *hook);
