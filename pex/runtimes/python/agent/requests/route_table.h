/* Choosing a web request's name, among a bounded number.
 *
 * A request needs a node when it begins, and its route and status are known only later. So a new path is on *trial*
 * under its own name, which the site's table can then make an alias of the route, or of `(not found)`. Where trials
 * have run out, the name is a guess, and a request whose guess was wrong is moved. */
#pragma once

#include "agent/calls/requests/requests.h"

/* Takes room for the names of last resort, before procedures can have used it up. */
void route_table_prepare(void);

/* `folded` is from `route_fold`. The answer is never NULL. */
struct procedure *route_table_guess(const char *folded);
/* The framework has chosen this route. Returns the request's name from now on, which was `name`. */
struct procedure *route_table_routed(const char *folded, const char *route, struct procedure *name);

struct unrouted {
    bool is_missing;   /* The status was 404. */
    size_t new_nodes;  /* What the request has added to the call tree. */
    uint64_t earlier;  /* Set to the number of earlier requests for the path that were counted under `name`. */
    const char *vague; /* The name to show if the path itself must not be stored, or NULL. */
};

/* A request has ended with no route. Returns its name, which was `name`. */
struct procedure *route_table_unrouted(const char *folded, struct procedure *name, struct unrouted *unrouted);

/* Forgets everything, and gives the memory back. */
void route_table_clear(void);
