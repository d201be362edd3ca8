/* Writing a module's hooks into its code, and taking them out again. */
#pragma once

#include "runtimes/native/agent/text.h"

enum patch_failure {
    CODE_DIFFERS, /* The code is not what was planned for. */
    CODE_NOT_WRITABLE,
    THREADS_NOT_STOPPED,
    NO_MEMORY_TO_PATCH,
};

/* Patches each module that is hooked and not yet reviewed, and tells `failed` of any that it cannot.
 *
 * `running` says that threads may be in the code. One may be half-way through the instructions that a jump replaces,
 * so the runner then does the writing, with all threads stopped. */
void patches_apply(bool running, void (*failed)(const struct module *module, enum patch_failure failure));
/* Safe at any time: a jump is one instruction, and the code that it led to stays. It leaves the few patches that cannot
 * be taken out while threads run. */
void patches_remove_all(void);
/* With all other threads stopped. It sets each module's `needs_thunks`. */
void patches_remove_all_frozen(void);
/* Writes any patches, with all other threads stopped. */
bool patches_write_frozen(struct module *module, const struct patch *patches, size_t count);
/* Whether the code is still the code that the module was made for. */
bool patches_are_intact(const struct module *module);
