/* Following allocators other than the C library's block by block, whether they are shared or linked in.
 *
 * Each of their functions is led to a stub, from its entry: so is a call from within its object, or through any
 * pointer. A function that has a call hook is led there from the hook, and any other by a jump. Where neither can be
 * had, the objects' imports of it are. */
#pragma once

#include <stdbool.h>

/* Begins, if the session wants the heap. Call it once the call hooks are in, whose plans are for the code on disk.
 * `running` says that other threads may be in the allocators. */
void allocators_start(bool running);
/* Takes in the objects that have been loaded since, once those have their call hooks. */
void allocators_follow_loads(bool running);
/* Takes the jumps out, and leads the hooks on as before. Code that may not be made writable keeps its jumps
 * until `is_frozen` says that all other threads are stopped. */
void allocators_stop(bool is_frozen);
