/* Native hooks as a whole: putting them into the objects that the session wants, and following its state. */
#pragma once

#include "agent/calls/thread.h"

/* Hooks the loaded objects, and those that are opened later. `running` says that the program's threads are under way.
 */
void native_start(bool running);
/* Hooks what has been loaded since the last look. `running` says that other threads may be in its code. */
void native_look_for_objects(bool running);
/* Takes out what an earlier session left in. */
void native_stop(void);

/* These two are for attach/release.c, with all other threads stopped and none at work in the agent. The first restores
 * the code. The second unmaps all but the return stubs, and is false if a thread that cannot be seen may need it. */
void native_unhook(void);
bool native_release_memory(void);
/* After those: whether a coroutine that is not running may have counted frames saved on its stack. */
bool native_may_hold_procedures(void);
/* Whether a thread is in `native_catch_up`, where it may call the C library before it is marked as busy. */
bool native_is_catching_up(void);
void native_forked(void);

/* Whether `native_catch_up` has anything to do for this thread. It is quick, for hooks that are idle. */
bool native_has_news(struct thread *thread);
/* These two are for `gate_keep_vectors`. */
void native_catch_up(void *unused);
void native_name(void *hook);
