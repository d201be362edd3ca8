/* Work that a request hands to a pool of threads. The worker stands under the request's frame while it does that. */
#pragma once

#include "agent/calls/requests/requests.h"
#include "runtimes/python/agent/api.h"

/* The object stands for some work, which is for the request in progress if there is one. */
void pools_hand_over(struct thread *thread, const PyObject *work);
/* Pushes the frame of the request that the work is for. False if there is none to push. */
bool pools_take_up(struct thread *thread, const PyObject *work);
/* Pops such a frame, if it is on top. */
bool pools_put_down(struct thread *thread);
