/* Stacks as they are read, and the tree in which they are counted. */
#pragma once

#include "recorder/core/tasks.h"

enum { MOST_FRAMES = 2000, NO_NODE = -1 };

struct step {
    uint32_t code_id;
    union frame_detail detail;
};

/* A stack, innermost frame first. */
struct path {
    size_t depth;
    struct step steps[2 * MOST_FRAMES + 64]; /* Native frames, managed ones, and marks at the ends and between them. */
};

static inline void path_add(struct path *path, uint32_t code_id, uint32_t position) {
    path->steps[path->depth++] = (struct step){code_id, {.position = position}};
}

/* The index of a store's table of nodes. */
struct tree {
    uint32_t *lookup; /* Open addressing. An entry is a node's number plus 1. */
    size_t lookup_size;
    /* Scratch space for removing a stack's repeated frames. An entry of `seen` from an earlier turn is free. */
    struct path kept;
    struct {
        uint64_t key, turn;
    } seen[1 << 13];
    uint64_t turn;
};

/* The node of a task's stack. Short of room it is that of the innermost frame alone, or in the end NO_NODE. */
int32_t tree_node(const struct task *task, const struct path *path);

/* The node of a WAIT_CODE or an AWAIT_CODE below another. NO_NODE if that is, or if there is no room. */
int32_t tree_leaf(const struct task *task, int32_t node, struct step step);

/* Counts samples of the task at a node, as timed samples if the store keeps those. */
void tree_count(struct task *task, int32_t node, bool waiting, uint32_t count, uint64_t time_ns);

/* Counts samples of suspended tasks, which overlap in time, at a node of AWAIT_CODE. */
void tree_count_awaits(const struct task *task, int32_t node, uint64_t count, uint64_t time_ns);

/* Takes back up to so many of the samples of waiting that were counted last, at that node. */
void tree_uncount(struct task *task, int32_t node, uint32_t count);

void tree_clear(struct tree *tree);
