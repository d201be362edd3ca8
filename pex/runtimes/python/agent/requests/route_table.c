/* Choosing a web request's name. */
#include "runtimes/python/agent/requests/route_table.h"

#include <string.h>

#include "agent/calls/name_table.h"
#include "agent/core/lock.h"
#include "runtimes/python/common/routes.h"

enum {
    MOST_ROUTES = 1000,
    TRIALS_PER_ROUTE = 16,
    /* Of the paths that have no route, so many get a name at first sight. Others get one by coming again and again. */
    MOST_PLAIN = 250,
    MOST_PROMOTED = 200,
    PROMOTED_PER_HIT = 20,
    /* So many paths that differ in one segment make that segment an id. */
    CROWD = 100,
    MOST_CROWDS = 50,
    /* The first few paths that were not found keep their names. Trials go on until the others have taken this much. */
    MISSING_SHOWN = 8,
    MOST_MISSING = 1000,
    MOST_MISSING_NODES = 30000,
    MOST_NODES_PER_MISS = 1000,
    PATH_SLOTS = 8192,
    COUNTERS = 4096,
    /* A trial's name is kept apart from a route's of the same text by its line. */
    TRIAL_LINE = 1,
};

enum verdict { ON_TRIAL, MISSING, PLAIN, ROUTED };

static struct table {
    unsigned path_count, route_count, plain, promoted, crowds, missing, missing_nodes;
    struct procedure *not_found, *other;
    struct procedure *overflow; /* Of those two, what the latest request with no name of its own came to. */
    struct route {
        struct procedure *name;
        unsigned trials, parameters;
    } routes[MOST_ROUTES];
    struct path {
        uint64_t hash;
        struct procedure *name;
        enum verdict verdict;
    } paths[PATH_SLOTS];
    /* By the hash of a name with one segment as an id: the plain paths and those on trial that fit it. */
    struct shape {
        struct procedure *crowd;
        int paths;
    } shapes[COUNTERS];
    /* The latest paths that have no name of their own. */
    struct stranger {
        uint32_t hash, hits;
    } strangers[COUNTERS];
} * table;

static uint64_t hash_of(const char *text) {
    uint64_t hash = 14695981039346656037u;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 1099511628211u;
    return (hash ^ hash >> 32) * HASH_FACTOR | 1;
}

static const char *text_of(const struct procedure *name) {
    return name->text + 2; /* It has no program and no module. */
}

/* NULL if there is no room for it. */
static struct procedure *name_for(const char *text, int line) {
    struct procedure *name = procedure_of_request(&(struct procedure_names){"", "", text, "", NULL}, line);
    procedure_publish(name);
    return name->id == OTHER_PROCEDURE ? NULL : name;
}

static bool lock_table(void) {
    agent_lock();
    if (!table && (table = lazy_pages(sizeof *table))) {
        table->not_found = name_for("(not found)", 0) ?: &other_procedure;
        table->other = table->overflow = name_for("(other requests)", 0) ?: &other_procedure;
    }
    return table;
}

/* The path's entry, or the free one where it belongs. */
static struct path *path_slot(const char *folded) {
    uint64_t hash = hash_of(folded);
    size_t at = hash >> 32;
    while (table->paths[at %= PATH_SLOTS].hash && table->paths[at].hash != hash)
        at++;
    return &table->paths[at];
}

static bool add_path(struct path *path, const char *folded, struct procedure *name, enum verdict verdict) {
    if (!name || table->path_count == PATH_SLOTS / 2)
        return false;
    table->path_count++;
    *path = (struct path){hash_of(folded), name, verdict};
    return true;
}

static struct shape *shape_of(const char *wider) {
    return &table->shapes[(hash_of(wider) >> 32) % COUNTERS];
}

static void count_plain(const char *folded, int change) {
    char wider[ROUTE_SIZE];
    table->plain += change;
    for (size_t index = 0; route_widen(folded, index, wider); index++)
        shape_of(wider)->paths += change;
}

/* The name of the crowd that the path is one of, or NULL. */
static struct procedure *find_crowd(const char *folded) {
    char wider[ROUTE_SIZE];
    for (size_t index = 0; route_widen(folded, index, wider); index++) {
        struct shape *shape = shape_of(wider);
        if (shape->paths < CROWD)
            continue;
        if (!shape->crowd && table->crowds < MOST_CROWDS && (shape->crowd = name_for(wider, 0)))
            table->crowds++;
        if (shape->crowd && !strcmp(text_of(shape->crowd), wider))
            return shape->crowd;
    }
    return NULL;
}

/* Of the known routes that fit, the one with the fewest parameters, and then the longest. */
static struct route *find_route(const char *folded) {
    struct route *best = NULL;
    for (struct route *route = table->routes; route < table->routes + table->route_count; route++)
        if ((!best || route->parameters < best->parameters ||
             (route->parameters == best->parameters && route->name->text_size > best->name->text_size)) &&
            route_matches(text_of(route->name), folded))
            best = route;
    return best;
}

static struct procedure *guess(const char *folded) {
    struct path *path = path_slot(folded);
    if (path->hash)
        return path->name;
    const struct route *route = find_route(folded);
    struct procedure *likeliest = route ? route->name : find_crowd(folded);
    bool has_room = table->plain < MOST_PLAIN && table->missing < MOST_MISSING &&
                    table->missing_nodes < MOST_MISSING_NODES && table->path_count < PATH_SLOTS / 2;
    bool deserves_trial = route ? route->trials < TRIALS_PER_ROUTE : !likeliest;
    if (!has_room || !deserves_trial || !add_path(path, folded, name_for(folded, TRIAL_LINE), ON_TRIAL))
        return likeliest ?: table->overflow;
    count_plain(folded, 1);
    return path->name;
}

struct procedure *route_table_guess(const char *folded) {
    struct procedure *name = lock_table() ? guess(folded) : &other_procedure;
    agent_unlock();
    return name;
}

static struct route *add_route(const char *text) {
    struct route *route = table->routes;
    while (route < table->routes + table->route_count && strcmp(text_of(route->name), text))
        route++;
    if (route < table->routes + table->route_count)
        return route;
    if (table->route_count == MOST_ROUTES || !(route->name = name_for(text, 0)))
        return NULL;
    for (const char *at = text; *at; at++)
        route->parameters += *at != '{' ? 0 : at[1] == 'p' ? ROUTE_SIZE : 1;
    table->route_count++;
    return route;
}

static struct procedure *routed(const char *folded, const char *text, struct procedure *name) {
    if (!strcmp(text_of(name->request ?: name), text) && (name->request || name->line != TRIAL_LINE))
        return name;
    struct route *route = add_route(text);
    struct procedure *right = route ? route->name : table->other;
    struct path *path = path_slot(folded);
    if (!path->hash) {
        add_path(path, folded, right, ROUTED);
        return right;
    }
    bool is_own = path->verdict != ROUTED && path->name == name;
    if (path->verdict == ON_TRIAL || path->verdict == PLAIN)
        count_plain(folded, -1);
    *path = (struct path){path->hash, right, ROUTED};
    if (!is_own)
        return right;
    if (route)
        route->trials++;
    name->request = right;
    name_table_alias(name->id, right->id, true);
    return name;
}

struct procedure *route_table_routed(const char *folded, const char *route, struct procedure *name) {
    name = lock_table() && name != &other_procedure ? routed(folded, route, name) : name;
    agent_unlock();
    return name;
}

static void show_plain(const struct path *path, const struct unrouted *unrouted) {
    const struct procedure *shown = unrouted->vague ? name_for(unrouted->vague, 0) ?: table->other : path->name;
    name_table_alias(path->name->id, shown->id, shown == path->name);
}

static void end_trial(struct path *path, const char *folded, const struct unrouted *unrouted) {
    if (unrouted->is_missing && path->verdict == ON_TRIAL) {
        path->verdict = MISSING;
        count_plain(folded, -1);
        table->missing_nodes += clamp(unrouted->new_nodes, 0, MOST_NODES_PER_MISS);
        table->overflow = table->not_found;
        if (++table->missing > MISSING_SHOWN || unrouted->vague)
            name_table_alias(path->name->id, table->not_found->id, false);
    } else if (!unrouted->is_missing && (path->verdict == ON_TRIAL || path->verdict == MISSING)) {
        if (path->verdict == MISSING)
            count_plain(folded, 1);
        path->verdict = PLAIN;
        table->overflow = table->other;
        show_plain(path, unrouted);
    }
}

/* The more paths have been promoted, the more often the next has to come. Returns its hits if it is promoted. */
static uint32_t promote(const char *folded) {
    uint64_t hash = hash_of(folded);
    struct stranger *stranger = &table->strangers[(hash >> 32) % COUNTERS];
    if (stranger->hash != (uint32_t)hash)
        *stranger = (struct stranger){hash, 0};
    if (++stranger->hits < 2 + table->promoted / PROMOTED_PER_HIT || table->promoted == MOST_PROMOTED)
        return 0;
    table->promoted++;
    return stranger->hits;
}

static struct procedure *settle(const char *folded, struct procedure *name, struct unrouted *unrouted) {
    struct path *path = path_slot(folded);
    bool has_overflowed = name == table->not_found || name == table->other;
    if (path->hash) {
        if (name == path->name)
            end_trial(path, folded, unrouted);
        return has_overflowed ? path->name : name;
    }
    if (!has_overflowed && find_route(folded))
        return name;
    if (unrouted->is_missing)
        return table->overflow = table->not_found;
    bool has_room = table->plain < MOST_PLAIN && !find_crowd(folded);
    uint32_t hits = has_room ? 1 : promote(folded);
    if (!hits || table->path_count == PATH_SLOTS / 2 || !add_path(path, folded, name_for(folded, TRIAL_LINE), PLAIN))
        return has_overflowed ? table->overflow = table->other : name;
    count_plain(folded, 1);
    show_plain(path, unrouted);
    unrouted->earlier = name == table->not_found ? 0 : hits - 1;
    return path->name;
}

struct procedure *route_table_unrouted(const char *folded, struct procedure *name, struct unrouted *unrouted) {
    name = lock_table() ? settle(folded, name, unrouted) : name;
    agent_unlock();
    return name;
}

void route_table_prepare(void) {
    lock_table();
    agent_unlock();
}

void route_table_clear(void) {
    agent_lock();
    if (table)
        KERNEL(munmap, table, sizeof *table);
    table = NULL;
    agent_unlock();
}
