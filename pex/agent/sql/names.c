/* From a statement's text to its procedure. Most programs run the same texts again, and those are normalized once. */
#include "agent/sql/names.h"

#include "agent/calls/requests/named_frames.h"
#include "agent/core/lock.h"
#include "agent/sql/normalize.h"
#include "agent/sql/visit.h"

enum {
    MOST_STATEMENTS = 2000,
    /* Statements can be long, and must leave room for the names of procedures. */
    PERCENT_OF_STORAGE = 10,
    CACHED = 4096,
    NORMAL_TEXT = 256, /* A seed for hashes that no dialect has. */
};

struct names {
    size_t count, bytes;
    /* `check` is the text's hash and the procedure combined, so an entry that two threads wrote at once fits no text.
     */
    struct cached {
        uint64_t check;
        struct procedure *procedure;
    } as_given[CACHED], normalized[CACHED];
};

static struct sql_memory memory;

static struct procedure *recall(const volatile struct cached cache[static CACHED], uint64_t hash) {
    struct cached entry = cache[hash % CACHED];
    return (entry.check ^ (uintptr_t)entry.procedure) == hash ? entry.procedure : NULL;
}

static struct procedure *remember(struct cached cache[static CACHED], uint64_t hash, struct procedure *procedure) {
    cache[hash % CACHED] = (struct cached){hash ^ (uintptr_t)procedure, procedure};
    return procedure;
}

struct procedure *sql_stand_in(const char *name) {
    struct names *names = sql_memory(&memory, sizeof *names);
    uint64_t hash = sql_hash(NORMAL_TEXT, name);
    struct procedure *procedure = names ? recall(names->normalized, hash) : &other_procedure;
    if (procedure)
        return procedure;
    agent_lock();
    bool has_room = names->count < MOST_STATEMENTS && names->bytes < control.storage_limit / 100 * PERCENT_OF_STORAGE;
    unsigned room = has_room;
    procedure = named_frame(STATEMENT_PROCEDURE, name, &room);
    if (procedure && !procedure->published && has_room) {
        names->count++;
        names->bytes += sizeof(struct name_record) + procedure->text_size;
        procedure_publish(procedure);
    }
    agent_unlock();
    return remember(names->normalized, hash, procedure && procedure->published ? procedure : &other_procedure);
}

static __attribute__((noinline)) struct procedure *normalized(const char *text, enum sql_dialect dialect) {
    char normal[STATEMENT_SIZE];
    return sql_stand_in(sql_normalize(text, dialect, normal) ? normal : "(empty)");
}

struct procedure *sql_statement(const char *text, enum sql_dialect dialect) {
    struct names *names = sql_memory(&memory, sizeof *names);
    uint64_t hash = sql_hash(dialect, text);
    return !names ? &other_procedure
                  : recall(names->as_given, hash) ?: remember(names->as_given, hash, normalized(text, dialect));
}
