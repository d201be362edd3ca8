/* Which jobs, threads and procedures the definition asks for. */
#pragma once

#include "core/agent.h"

struct procedure_names {
    const char *program, *module, *procedure, *file;
};

/* `script` is what the interpreter runs, or NULL. */
bool selects_this_job(const char *script);
bool selects_thread(const char *name);
bool selects_procedure(const struct procedure_names *names);
bool has_trigger(void);
bool is_trigger(const struct procedure_names *names);
