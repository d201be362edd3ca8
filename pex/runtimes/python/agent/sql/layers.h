/* The calls of drivers that are under way. Where one leads to another, or to a library, only the lowest is counted.
 *
 * A call is known by an interpreter's frame: its caller's, or its coroutine's. So it is found from below by walking up
 * the frames, whichever greenlets and tasks have run in between. All of this is for use during a visit. */
#pragma once

#include "agent/sql/executions.h"
#include "runtimes/python/agent/api.h"
#include "runtimes/python/agent/sql/packages.h"

struct driver_call {
    struct database_package *package;
    struct procedure *statement;
    struct execution execution;
    bool is_superseded;
};

/* It needs the GIL, and no visit. */
void layers_prepare(void);

/* Supersedes the calls that have led to a new one in this package. Returns the calling frame. */
uint64_t layers_supersede(const struct database_package *package);
/* The frame inside a coroutine that a call of this function has made. For one of Cython's, some other unique number. */
uint64_t layers_frame_of(PyObject *coroutine, PyObject *function);

/* A copy that calls below it will find, or NULL if there is no room. */
struct driver_call *layers_add(uint64_t frame, const struct driver_call *call);
/* Takes out a call that was added while the data area had this number. False if it has gone with that area. */
bool layers_remove(struct driver_call *added, uint64_t added_in, struct driver_call *call);
