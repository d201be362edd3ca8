/* Native hooks as a whole: putting them into the objects that the session wants, and following its state. */
#pragma once

#include "stats/thread.h"

/* Hooks the loaded objects, and those that are opened later. `running` says that the program's threads are under way.
 */
void native_start(bool running);
/* Hooks what has been loaded since the last look. `running` says that other threads may be in its code. */
void native_look_for_objects(bool running);
/* Takes out what an earlier session left in. */
void native_stop(void);

/* Whether `native_catch_up` has anything to do for this thread. It is quick, for hooks that are idle. */
bool native_has_news(struct thread *thread);
/* These two are for `gate_keep_vectors`. */
void native_catch_up(void *unused);
void native_name(void *hook);
