/* Reading and writing the job's machine code, from inside the job. Code that is written has to be writable. */
#pragma once

#include "abi/plan.h"
#include "agent/core/agent.h"

HOT bool code_follows_direct_call(const uint8_t *return_address);
/* The first return instruction among these bytes, or NULL. */
const void *code_find_return(const void *code, size_t size);

/* The bytes that lead a patch point at `address` to `target`. */
struct patch code_patch_for(const struct patch_point *point, uintptr_t address, uintptr_t target);
/* Whether the patched instruction loads the target's address into a register, and does not go there. */
bool code_loads_address(const struct patch_point *point);
/* Adds to the displacement that one of a plan's fixups names. */
void code_relocate(char *fixup, intptr_t distance);
/* Writes the THUNK_SIZE bytes that hand the pointer at `hook` to the function whose address is at `gate`. */
void code_write_thunk(char *thunk, const void *hook, const void *gate);

/* Replaces one instruction while other threads may run it: each sees the old or the new, and never a mixture. Where
 * that cannot be done, the old one stays. */
void code_replace_running(uint8_t *code, const uint8_t *bytes, size_t size);
/* Replaces up to 8 bytes in one store, while the other threads are stopped. */
void code_replace_stopped(uint8_t *code, const uint8_t *bytes, size_t size);

#include ARCH_HEADER(code.h)
#include "abi/requests.h"
