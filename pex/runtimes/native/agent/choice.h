/* Which native code a session hooks. docs/native.md gives the rules. */
#pragma once

#include "runtimes/native/agent/module.h"

/* Whether anything in this job may be hooked. `attached` says that it was chosen while it ran. */
bool chooses_job(bool attached);
bool chooses_module(const struct module *module);
/* The kind of plan to ask for. A job that reads its own stack gets no return stubs. */
enum request_kind choose_plan(const struct module *module);
/* Hides the stubs from an object that has no hooks, but takes backtraces of code that has. */
void choose_got_patches(const struct module *module);
/* The first object in load order that defines it, as the loader would choose but for symbol versions and scopes. */
const struct module *provider_of(const char *name, const ElfW(Sym) * *symbol);
/* Marks the hooks whose patch points are to be patched. */
void choose_hooks(struct module *module);
/* Whether every entry of `pgm` names a hooked module. Then it only adds to a managed job, and narrows nothing. */
bool pgm_names_only_modules(void);
