/* The procedures that this process has met. They outlive sessions, and code with the same names is one procedure. */
#pragma once

#include "abi/area.h"
#include "agent/core/selection.h"

struct procedure {
    uint32_t id;          /* The procedure's number in the site's table. 0 until it is published. */
    uint32_t quick_id;    /* The same, or 0 if it is special. See quick.h. */
    bool is_special;      /* Its calls need more than the quick routes do. */
    bool awaits;          /* A coroutine or an asynchronous generator. It is special. */
    bool schedules;       /* A part of an event loop's library, which starts tasks on behalf of its callers. */
    bool polls_for_child; /* Its sleeps are a wait for a child. */
    bool selected;
    bool opens;      /* The procedure may be the first counted procedure on a stack: there is no trigger, or it is the
                        trigger. */
    bool resumable;  /* A generator or coroutine. */
    bool published;  /* `id` holds in this session. */
    bool is_request; /* The definition's `requests` names it. */
    bool is_hidden;  /* It is selected only so that requests can be followed, and reports leave it out. */
    /* A runtime looks at the calls of an observed procedure, to find requests. The next fields are its own. */
    bool is_observed;
    uint8_t roles;
    uint32_t kind;
    int32_t line;
    uint32_t hash, text_size;
    struct procedure *next;
    uintptr_t entry; /* Where a hooked native function begins. 0 for an allocator's, which is on no heap stack. */
    /* Once it is published, the name of the requests that its calls are. For such a name, the one that it counts as. */
    struct procedure *request;
    char text[]; /* As in a name record. */
};

static inline bool procedure_is_named_frame(const struct procedure *procedure) {
    return procedure->kind >= REQUEST_PROCEDURE;
}

const char *procedure_name(const struct procedure *procedure);

/* Never NULL: past its share of memory, or for code that has no name, the answer is `other_procedure`. */
struct procedure *procedure_named(enum procedure_kind kind, const struct procedure_names *names, int line,
                                  bool resumable);
/* As `procedure_named`, but a new procedure takes 1 from `room`. NULL if there is no room or memory for it. */
struct procedure *procedure_within(unsigned *room, enum procedure_kind kind, const struct procedure_names *names,
                                   int line, bool resumable);
/* The name of some requests. As `procedure_named`, it is never NULL. */
struct procedure *procedure_of_request(const struct procedure_names *names, int line);
SHARED struct procedure other_procedure;
/* For code that is never counted. */
SHARED struct procedure no_procedure;

/* Needs the lock. */
void procedure_observe(struct procedure *procedure, bool is_observed);
/* Has its calls counted even if `pgm` leaves it out. */
void procedure_follow(struct procedure *procedure);
/* NULL if none has this number. It searches all procedures, so keep the answer. */
struct procedure *procedure_numbered(uint32_t id);

/* Gives the procedure its number, once. Needs the lock. */
void procedure_publish(struct procedure *procedure);
/* For a new session: applies the session's selection, and forgets what was published. Needs the lock. */
void procedures_review(void);
/* Forgets all procedures. Nothing may point to one any more. */
void procedures_unmap(void);
