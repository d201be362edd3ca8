/* Requests in progress. `thread->context` has the number of the one that a thread works for, and tasks inherit it.
 *
 * In the call tree a request is a node above the call that serves it. A procedure that the definition's `requests`
 * names has one frame for both nodes. A runtime pushes a named frame for any other request. */
#pragma once

#include "agent/calls/requests/named_frames.h"

enum { MOST_REQUESTS = 1 << 14 };

struct request {
    uint64_t number; /* No other request of the job has it. Its remainder by MOST_REQUESTS is the request's slot. */
    uint32_t is_taken;
    uint32_t uses;
    struct procedure *procedure; /* Its name, as far as that is known yet. */
    uint64_t began;
    uint64_t outer; /* The context from before it. */
    /* If this is set, it has the last word on `procedure` as the request ends. `frame` is the request's. */
    void (*settle)(struct thread *thread, struct request *request, const struct frame *frame);
    struct request_log *log;
    bool is_earlier; /* It began before the hooks went in, and so has no latency. */
    bool lacks_log;  /* There was none to be had, and a later one would hold only a part. */
} __attribute__((aligned(64)));

/* NULL if the number is 0, or the request has ended. */
struct request *requests_find(uint64_t number);

static inline struct request *requests_current(const struct thread *thread) {
    return requests_find(thread->context);
}

/* The next request in progress after this one, or with NULL the first. */
struct request *requests_next(struct request *request);

/* On attaching. The requests that are found among the running frames then count, but not again after a suspension or
 * in a forked child. */
void requests_expect_earlier(void);
bool requests_count_earlier(void);
/* After `calls_adopt` has pushed a frame: counts its request, if `requests` names its procedure. */
void requests_adopt_procedure(struct thread *thread);

/* Takes a slot. The caller pushes the frame and sets the context. NULL if there is no memory. */
struct request *requests_begin(struct thread *thread, struct procedure *procedure);
/* Records the latency, and frees the slot. The call goes to the request's last name, if `frame` has another. */
void requests_end(struct thread *thread, struct request *request, const struct frame *frame);
/* Moves calls that `frame`'s node has counted to the request of this name. Returns a frame for that. */
struct frame requests_move_calls(struct thread *thread, const struct frame *frame, struct procedure *to,
                                 uint64_t calls);

/* For a procedure that has a `request`. Counts the request, and pushes the procedure's frame if there is a path for
 * it. The stack must have room. */
bool requests_push_procedure(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call);
/* For a call of such a procedure, on top of the stack. */
void requests_begin_procedure(struct thread *thread);
void requests_end_procedure(struct thread *thread);

/* For when the threads' stacks have been emptied, and no hook runs. */
void requests_forget(void);
void requests_unmap(void);
