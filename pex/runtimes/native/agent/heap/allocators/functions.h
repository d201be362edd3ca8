/* The functions of allocators' interfaces: their names, and what their arguments mean. */
#pragma once

#include "agent/core/agent.h"

enum allocator_action {
    ALLOCATES,     /* Returns a block, which takes the place of the old one if there is one. */
    ALWAYS_FREES,  /* The same, but the old block is freed even if the call fails. */
    RESIZES,       /* Returns the old block if it could be resized where it is, and otherwise NULL. */
    EXTENDS,       /* As jemalloc's xallocx: returns the size that the old block has now. */
    STORES,        /* Returns 0 once it has stored a block's address. */
    COPIES_STRING, /* Returns a block of just its string's size. */
    THROWS,        /* As ALLOCATES, but a failure calls the program's new handler, and may throw. */
    FREES,
    DESTROYS_HEAP, /* Frees all the blocks of a heap of mimalloc's. */
    VISITS_HEAP,   /* mi_heap_visit_blocks, which the agent calls but does not follow. */
};

struct allocator_function {
    const char *name; /* Without its allocator's prefix. */
    /* A letter for each argument: `b` is the old block, and `r` a reference to it. `o` is where the new block's address
     * goes. The size is the product of each `s`, and `p` is one that is rounded up to pages. `x` is how much more is
     * welcome, and `z` is a buffer, which leaves nothing to allocate. */
    const char *arguments;
    uint8_t action;
    uint8_t interfaces; /* A bit for each that has the function. */
    const char *label;  /* What a trace calls it. */
};

/* One allocator's way to name its functions. */
struct allocator_family {
    const char *prefix;
    uint8_t interfaces;
    uint8_t first_argument; /* Those before it are not among a function's letters. */
};

struct allocator_name {
    const struct allocator_family *family;
    const struct allocator_function *function;
};

/* Each list ends with a NULL name. Of several names for one function, the earliest counts. */
SHARED const struct allocator_family ALLOCATOR_FAMILIES[];
SHARED const struct allocator_function ALLOCATOR_FUNCTIONS[];

/* Its members are NULL if the symbol is no allocator's. */
struct allocator_name allocator_name_of(const char *symbol);
