/* Putting the native frames of extensions among Python's. */
#pragma once

#include "runtimes/native/recorder/snapshot.h"
#include "runtimes/python/recorder/stack.h"

/* Whether the snapshot was taken before or after all that the stack shows, as when Python starts or ends. */
bool is_outside_python(const struct python_stack *stack, const struct snapshot *snapshot);

/* Adds the stack's frames, with those of the extensions that they called. Returns whether there were any such.
 * `snapshot` may be NULL, or have no registers. */
bool extensions_weave(const struct interpreter *interpreter, struct space *space, const struct python_stack *stack,
                      struct snapshot *snapshot, struct path *path);
