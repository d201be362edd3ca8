/* The procedures that this process has met. They outlive sessions, and code with the same names is one procedure. */
#pragma once

#include "core/selection.h"

struct procedure {
    uint32_t id;
    bool selected;
    bool opens;     /* It may be the first counted procedure on a stack: there is no trigger, or it is the trigger. */
    bool resumable; /* A generator or coroutine. */
    bool published; /* The data area has its name. */
    uint32_t kind;
    int32_t line;
    uint32_t hash, text_size;
    struct procedure *next;
    char text[]; /* As in a name record. */
};

/* Never NULL: past its share of memory, or for code that has no name, the answer is `other_procedure`. */
struct procedure *procedure_named(enum procedure_kind kind, const struct procedure_names *names, int line,
                                  bool resumable);
SHARED struct procedure other_procedure;
/* For code that is never counted. */
SHARED struct procedure no_procedure;

/* Writes its name to the data area, once. Needs the lock. */
bool procedure_publish(struct procedure *procedure);
/* For a new data area: applies the session's selection, and forgets what was published. Needs the lock. */
void procedures_review(void);
