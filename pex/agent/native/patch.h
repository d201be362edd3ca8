/* Writing a module's hooks into its code, and taking them out again. */
#pragma once

#include "native/module.h"

/* For code that no thread has run yet. False if the kernel forbids it, or the code is not what was planned for. */
bool patches_apply(struct module *module);
/* For code that threads may be running. One may be half-way through the instructions that a jump replaces, so the
 * runner does the writing, with all threads stopped. */
bool patches_apply_running(struct module *module);
/* Safe at any time: a jump is one instruction, and the code that it led to stays. */
void patches_remove_all(void);
/* Whether the code is still the code that the module was made for. */
bool patches_are_intact(const struct module *module);
/* Lets all of the object's code be written, or ends that. False if the kernel forbids it. */
bool code_set_writable(const struct dl_phdr_info *object, bool writable);
