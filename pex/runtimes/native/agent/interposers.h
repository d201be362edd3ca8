/* The agent's own versions of the few imports that would otherwise see its stubs, or confuse its stack. */
#pragma once

#include "runtimes/native/agent/module.h"

/* Makes such an import's hook carry on in the replacement. Others are left as they are. */
void choose_replacement(struct hook *hook);
/* Points an object with no hooks at the replacements that take backtraces. */
void native_patch_got(const struct module *module);

/* Brackets a dlopen, so that loading shows as a procedure of the library that is loaded. `mark` is on the stack. */
void loading_began(const char *path, const void *mark);
void loading_ended(const void *mark);
