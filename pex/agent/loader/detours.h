/* Leading the C library's own functions to their interposers and tracers, by a jump at the start of each.
 *
 * A call then reaches the agent however it was bound: by RTLD_DEEPBIND, by dlsym, under an alias, through a pointer
 * from before an attach, or in a namespace of dlmopen's. Where code may not be changed, only the exported names and the
 * patched GOT entries lead there.
 *
 * I/O is counted here because a cached read is too quick to be found from the kernel's counters. The jumps are the
 * largest cost for a small program, so *STATS omits them from a launched native program whose imports show no other way
 * into the C library. */
#pragma once

#include <link.h>

#include "agent/core/agent.h"

/* Which of the calls that arrive at a function's start go to its replacement. */
enum detour_kind {
    /* All but the C library's own. Those are parts of some larger function, which has a replacement if it needs one. */
    DETOUR_OUTER_CALLS,
    DETOUR_ALL_CALLS,
    NO_DETOUR,
};

/* Puts in the jumps for all interposers, and for the tracers that the session wants. Call it after `svc_start`, whose
 * plans are for the code as it is on disk. */
void detours_install(void);
/* As `detours_install`, in a program that the agent was preloaded into, unless all its calls reach the exported names
 * anyway. */
void detours_install_if_needed(void);
/* As `detours_install`, after a dlmopen, which has returned this handle. */
void detours_follow_namespace(const struct link_map *opened);
/* Puts in the markers of agent/calls/time/blocking.h. */
void detours_add_markers(void);
/* Takes the jumps out again. Threads may be running. The few pages that they led through stay. */
void detours_remove(void);
/* After that, once no thread is on one of the jumps in the library's padding: takes those out too. */
void detours_free_padding(void);
/* Writable pages for detours, within a jump's reach of the object, or NULL. */
void *detours_map_near(const struct dl_phdr_info *library, size_t size);
