/* Keeping Python's free lists empty, so that each new object comes from the allocator. All of it needs the GIL. */
#pragma once

#include "runtimes/python/agent/api.h"

/* False if the lists were not found. */
bool free_lists_close(void);
void free_lists_reopen(void);
/* Closes the list that _asyncio keeps for itself, if the program has imported that since the others were closed. */
void free_lists_close_asyncio(void);
/* The same from inside the allocator, where no object can be made. The main thread does it later. */
void free_lists_close_asyncio_soon(void);

/* Two counts that tell when the lists need another look, each with the value that says they do not. */
SHARED struct free_list_check {
    const int *count;
    int closed;
} free_list_checks[2];

void free_lists_close_again(void);

/* A full collection reopens some lists, dict keys reach theirs unseen, and in a free-threaded build each thread has its
 * own. So each allocation has to look. */
HOT bool free_lists_are_closed(void) {
    const struct free_list_check *checks = free_list_checks;
    return likely(!((*checks[0].count ^ checks[0].closed) | (*checks[1].count ^ checks[1].closed)));
}

HOT void free_lists_keep_closed(void) {
    if (!free_lists_are_closed())
        free_lists_close_again();
}
