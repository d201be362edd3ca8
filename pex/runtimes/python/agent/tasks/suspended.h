/* Coroutines and greenlets that were suspended before the hooks went in. */
#pragma once

#include "agent/calls/thread.h"

/* Gives them all to this thread, whose stack must be empty. They await from now on. It needs the GIL. */
void suspended_adopt(struct thread *thread);
