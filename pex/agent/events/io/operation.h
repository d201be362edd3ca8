/* An operation on a file or a socket, from its start to its event. All of it keeps errno. */
#pragma once

#include "agent/events/trace.h"

#define FILE_KINDS (BIT(EVENT_READ) | BIT(EVENT_WRITE) | BIT(EVENT_SYNC))
#define TRAFFIC_KINDS (BIT(EVENT_SEND) | BIT(EVENT_RECEIVE))
#define NETWORK_KINDS (TRAFFIC_KINDS | BIT(EVENT_CONNECT) | BIT(EVENT_ACCEPT))

/* Small, as it may lie on a signal handler's stack. A longer path is looked up again at the end. */
enum { OBJECT_SIZE = 256 };

struct operation {
    enum event_kind kind; /* 0 if the operation is no event. */
    int fd;
    uint64_t since; /* 0 if the operation is not timed. */
    bool is_cut;    /* `object` is only the start of the path of `fd`. */
    char object[OBJECT_SIZE];
};

/* Initializes the operation as no event. Returns whether any of these kinds is wanted. */
HOT bool operation_prepare(struct operation *operation, int fd, uint64_t kinds) {
    operation->kind = operation->since = operation->object[0] = 0;
    operation->is_cut = false;
    operation->fd = fd;
    return trace_wants(kinds);
}

/* Starts timing the operation, if it is an event. The time since `began` was the agent's. */
void operation_begin(struct operation *operation, uint64_t began);
/* Stops timing the operation, before anything more is worked out. Returns what to give to `operation_record`. */
uint64_t operation_stop(const struct operation *operation);
/* `bytes` is negative if there are none, and `error` 0 for success. An operation that would block is no event. */
void operation_record(struct operation *operation, uint64_t ended, ssize_t bytes, int error);
/* Stops and records the operation, for a call that gives its bytes, or -1 and errno. */
void operation_end(struct operation *operation, ssize_t result);

/* The two bracket the opening of a file. `name` counts from `folder`. `fd` is negative for a failure, whose cause is in
 * errno. */
void open_begin(struct operation *operation, const char *name);
void open_end(struct operation *operation, int folder, const char *name, int fd);
