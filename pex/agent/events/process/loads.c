/* The libraries that the job loads. */
#include "agent/events/process/lifecycle.h"

#include <string.h>

#include "agent/events/tracer.h"
#include "agent/loader/objects.h"

enum { MOST_OBJECTS = 8192 };

/* In the loader's order, which only ever loses entries or gains them at its end. The loader's lock guards it. */
static struct known {
    const void *headers;
    uint32_t name_hash;
} * known;
static size_t known_count;

struct review {
    bool records;
    size_t kept, next;
};

static uint32_t hash_of(const char *name) {
    uint32_t hash = 0;
    while (*name)
        hash = hash * 33 + (uint8_t)*name++;
    return hash;
}

static int review_object(struct dl_phdr_info *object, size_t size, void *argument) {
    struct review *review = argument;
    struct known present = {object->dlpi_phdr, hash_of(object->dlpi_name)};
    (void)size;
    while (review->next < known_count &&
           (known[review->next].headers != present.headers || known[review->next].name_hash != present.name_hash))
        review->next++;
    bool is_new = review->next++ >= known_count;
    if (is_new && review->records && strchr(object->dlpi_name, '/') && !object_holds(object, review_object))
        trace_event(&(struct event){.kind = EVENT_LOAD, .object = object->dlpi_name, .address = object->dlpi_addr}, 0);
    known[review->kept++] = present;
    return review->kept == MOST_OBJECTS;
}

/* The walk inside holds the same lock again, and so the count is stored before that is let go. */
static int review_all(struct dl_phdr_info *first, size_t size, void *argument) {
    static unsigned long long changes_seen;
    struct review *review = argument;
    (void)size;
    if (!known)
        changes_seen = 0;
    if (first->dlpi_adds + first->dlpi_subs != changes_seen &&
        (known || (known = lazy_pages(MOST_OBJECTS * sizeof *known)))) {
        changes_seen = first->dlpi_adds + first->dlpi_subs;
        objects_walk(review_object, review);
        known_count = review->kept;
    }
    return 1;
}

void loads_review(bool records) {
    if (trace_kinds & BIT(EVENT_LOAD))
        objects_walk(review_all, &(struct review){.records = records});
}

void loads_unmap(void) {
    if (known)
        KERNEL(munmap, known, MOST_OBJECTS * sizeof *known);
    known = NULL;
    known_count = 0;
}

/* Closing is traced, so that a library which comes back to the same address is seen to be new. */
TRACER(BIT(EVENT_LOAD), int, dlclose, (void *library)) {
    int result = UNTRACED(dlclose)(library);
    loads_review(true);
    return result;
}
