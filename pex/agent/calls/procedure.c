/* The procedures that this process has met. */
#include "agent/calls/procedure.h"

#include <string.h>

#include "agent/calls/name_table.h"
#include "agent/calls/thread.h"
#include "agent/core/lock.h"
#include "agent/core/session.h"

enum {
    LONGEST_NAME = 4096,
    FIRST_BUCKETS = PAGE / sizeof(void *),
    SLAB_SIZE = 32 * PAGE,
    /* A program can make new functions for ever. It must not run out of memory on our account. */
    MEMORY_LIMIT = 32 << 20,
};

struct procedure other_procedure = {
    .id = OTHER_PROCEDURE, .quick_id = OTHER_PROCEDURE, .selected = true, .published = true};
struct procedure no_procedure = {.published = true};

static struct procedure **buckets;
static char *slab;
static void *slabs; /* Each begins with the address of the one before. */
static size_t bucket_count, procedure_count, slab_left, memory_used;

static struct procedure_names names_of(const struct procedure *procedure) {
    struct procedure_names names = {.program = procedure->text};
    names.module = strchr(names.program, 0) + 1;
    names.procedure = strchr(names.module, 0) + 1;
    names.file = strchr(names.procedure, 0) + 1;
    names.object = procedure->kind == NATIVE_PROCEDURE ? strchr(names.file, 0) + 1 : NULL;
    return names;
}

const char *procedure_name(const struct procedure *procedure) {
    return procedure->text_size ? names_of(procedure).procedure : "";
}

static void apply_selection(struct procedure *procedure) {
    procedure->request = NULL;
    if (procedure_is_named_frame(procedure)) {
        procedure->selected = true;
        procedure->opens = !has_trigger();
        return;
    }
    struct procedure_names names = names_of(procedure);
    procedure->is_request = is_request(&names);
    procedure->is_observed = (session.options & WEB_REQUESTS || has_request_rules()) && !names.object && *names.file;
    procedure->is_hidden = false;
    procedure->roles = 0;
    bool trigger = is_trigger(&names);
    procedure->selected = trigger || selects_procedure(&names);
    procedure->opens = trigger || !has_trigger();
}

/* Writes a procedure at the free end of the slab, where it stays only if it turns out to be new. */
static struct procedure *draft(const struct procedure_names *names) {
    if (slab_left < sizeof(struct procedure) + 5 * (LONGEST_NAME + 1)) {
        char *fresh = memory_used < MEMORY_LIMIT ? lazy_pages(SLAB_SIZE) : NULL;
        if (!fresh)
            return NULL;
        *(void **)fresh = slabs;
        this_thread->faults++;
        slabs = fresh;
        slab = fresh + sizeof slabs;
        slab_left = SLAB_SIZE - sizeof slabs;
        memory_used += SLAB_SIZE;
    }
    struct procedure *procedure = (struct procedure *)slab;
    const char *parts[] = {names->program, names->module, names->procedure, names->file,
                           names->object ? names->object : ""};
    char *end = procedure->text;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        end = mempcpy(end, parts[i], strnlen(parts[i], LONGEST_NAME));
        *end++ = 0;
    }
    *procedure = (struct procedure){.text_size = end - procedure->text, .hash = 2166136261};
    for (const char *byte = procedure->text; byte < end; byte++)
        procedure->hash = (procedure->hash ^ (uint8_t)*byte) * 16777619;
    return procedure;
}

static struct procedure **bucket_of(const struct procedure *procedure) {
    return &buckets[(procedure->hash + procedure->line) % bucket_count];
}

static void resize_buckets(size_t count) {
    struct procedure **old = buckets, **fresh = thread_pages(count * sizeof *fresh);
    size_t old_count = bucket_count;
    if (!fresh)
        return;
    buckets = fresh;
    bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (struct procedure *procedure = old[i], *next; procedure; procedure = next) {
            next = procedure->next;
            procedure->next = *bucket_of(procedure);
            *bucket_of(procedure) = procedure;
        }
    if (old)
        KERNEL(munmap, old, old_count * sizeof *old);
}

static struct procedure *find(const struct procedure *new) {
    for (struct procedure *old = *bucket_of(new); old; old = old->next)
        if (old->hash == new->hash && old->line == new->line && old->kind == new->kind &&
            old->resumable == new->resumable && old->text_size == new->text_size &&
            !memcmp(old->text, new->text, new->text_size))
            return old;
    return NULL;
}

static struct procedure *add(struct procedure *new) {
    struct procedure **bucket = bucket_of(new);
    size_t size = round_up(sizeof *new + new->text_size, 8);
    this_thread->faults +=
        ((uintptr_t)slab + size) / PAGE - (uintptr_t)slab / PAGE; /* The slab's faults are not the program's. */
    procedure_count++;
    slab += size;
    slab_left -= size;
    new->next = *bucket;
    apply_selection(new);
    return *bucket = new;
}

struct procedure *procedure_within(unsigned *room, enum procedure_kind kind, const struct procedure_names *names,
                                   int line, bool resumable) {
    agent_lock();
    if (procedure_count >= 4 * bucket_count)
        resize_buckets(8 * bucket_count ?: FIRST_BUCKETS);
    struct procedure *procedure = buckets ? draft(names) : NULL;
    if (procedure) {
        procedure->kind = kind;
        procedure->line = line;
        procedure->resumable = resumable;
        procedure = find(procedure) ?: *room ? --*room, add(procedure) : NULL;
    }
    agent_unlock();
    return procedure;
}

struct procedure *procedure_named(enum procedure_kind kind, const struct procedure_names *names, int line,
                                  bool resumable) {
    return procedure_within(&(unsigned){1}, kind, names, line, resumable) ?: &other_procedure;
}

void procedure_observe(struct procedure *procedure, bool is_observed) {
    procedure->is_observed = is_observed;
    procedure->quick_id = is_observed || procedure->is_special || procedure->is_request ? 0 : procedure->id;
}

void procedure_follow(struct procedure *procedure) {
    procedure->is_hidden |= !procedure->selected;
    procedure->selected = true;
}

/* As a coroutine's, its frames are not timed by the hooks. A request records its own latency. */
struct procedure *procedure_of_request(const struct procedure_names *names, int line) {
    return procedure_named(REQUEST_PROCEDURE, names, line, true);
}

static void name_request(struct procedure *procedure) {
    struct procedure_names names = names_of(procedure);
    names.file = "";
    names.object = NULL;
    procedure->request = procedure_of_request(&names, 0);
    procedure_publish(procedure->request);
}

struct procedure *procedure_numbered(uint32_t id) {
    struct procedure *found = NULL;
    agent_lock();
    for (size_t i = 0; i < bucket_count && !found; i++)
        for (found = buckets[i]; found && found->id != id;)
            found = found->next;
    agent_unlock();
    return found;
}

void procedure_publish(struct procedure *procedure) {
    if (!procedure->published) {
        procedure->id = name_table_intern(procedure);
        if (procedure->is_hidden)
            name_table_alias(procedure->id, HIDDEN_PROCEDURE, true);
        if (procedure->is_request)
            name_request(procedure);
    }
    procedure_observe(procedure, procedure->is_observed);
    __atomic_store_n(&procedure->published, true, __ATOMIC_RELEASE);
}

void procedures_unmap(void) {
    for (void *older; slabs; slabs = older) {
        older = *(void **)slabs;
        KERNEL(munmap, slabs, SLAB_SIZE);
    }
    if (buckets)
        KERNEL(munmap, buckets, bucket_count * sizeof *buckets);
    buckets = NULL;
    bucket_count = procedure_count = slab_left = memory_used = 0;
}

void procedures_review(void) {
    other_procedure.opens = !has_trigger();
    for (size_t i = 0; i < bucket_count; i++)
        for (struct procedure *procedure = buckets[i]; procedure; procedure = procedure->next) {
            procedure->published = false;
            procedure->id = procedure->quick_id = 0;
            apply_selection(procedure);
        }
}
