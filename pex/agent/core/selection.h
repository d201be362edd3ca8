/* Which jobs, threads and procedures the definition asks for. */
#pragma once

#include "agent/core/agent.h"

struct procedure_names {
    const char *program, *module, *procedure, *file;
    const char *object; /* The path of a native procedure's executable or library. NULL for managed code. */
};

/* `script` is what the interpreter runs, or NULL. */
bool selects_this_job(const char *script);
bool selects_thread(const char *name);
bool selects_procedure(const struct procedure_names *names);
bool has_trigger(void);
bool is_trigger(const struct procedure_names *names);
bool has_request_rules(void);
bool is_request(const struct procedure_names *names);
/* While `all` is set, `pgm` does not narrow managed functions. Returns whether that is a change. */
bool select_all_managed(bool all);

bool has_job_rules(void);
bool has_thread_rules(void);
/* Whether the command mentions a program of this name, or one was attached to, or `--pid` or `job` names this job. */
bool asks_for_program(const char *name);

/* What `pgm` and `trigger` say of a whole native object. */
enum pgm_verdict { PGM_REJECTS_IT, PGM_LEAVES_IT_OPEN, PGM_TAKES_ALL, PGM_NAMES_IT };
bool has_pgm(void);
enum pgm_verdict pgm_for_object(const char *name, const char *path);
/* Whether a pattern that has this word in it names the object. */
bool pgm_names_object_with(const char *word, const char *name, const char *path);
bool pgm_entry_names(const void *entry, const char *name, const char *path);
bool every_pgm_entry(bool (*test)(const void *entry));
