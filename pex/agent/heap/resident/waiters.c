/* A small table of waiting threads, which takes no lock. A reader may see an entry half written, and then a few pages
 * go to the site of that slot's last waiter. */
#include "agent/heap/resident/waiters.h"

#include "agent/core/per_thread.h"
#include "agent/core/session.h"
#include "agent/loader/objects.h"

enum { SLOTS = 128 };

static struct waiter waiters[SLOTS];
static size_t slots_used;
static PER_THREAD struct waiter *own_slot;

uint32_t package_at(const void *address) {
    struct found_object found;
    if (!object_find || object_find((uintptr_t)address, &found))
        return 0;
    uint32_t hash = 1, directory = 1;
    for (const char *name = found.map->l_name; name && *name; name++) {
        hash = hash * 31 + *name;
        directory = *name == '/' ? hash : directory;
    }
    return directory;
}

void waiter_begin(const void *caller, uint32_t site) {
    waiter_end();
    struct waiter **own = per_thread(own_slot);
    for (struct waiter *slot = waiters; own && slot < waiters + SLOTS; slot++)
        if (!slot->caller && __atomic_compare_exchange_n(&slot->caller, &(const void *){NULL}, caller, false,
                                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            slot->since = ticks();
            slot->site = site;
            *own = slot;
            for (size_t used; (used = slots_used) <= (size_t)(slot - waiters);)
                __sync_bool_compare_and_swap(&slots_used, used, used + 1);
            return;
        }
}

struct waiter *waiter_own(void) {
    return *per_thread_peek(own_slot);
}

void waiter_end(void) {
    struct waiter *own = waiter_own();
    if (own) {
        *per_thread(own_slot) = NULL;
        __atomic_store_n(&own->caller, NULL, __ATOMIC_RELEASE);
    }
}

struct waiter waiter_for(uint32_t package, bool is_any_good) {
    struct waiter best = {0};
    bool best_is_in_package = false;
    for (const volatile struct waiter *slot = waiters; slot < waiters + SLOTS; slot++) {
        struct waiter waiter = *slot;
        if (!waiter.caller)
            continue;
        bool is_in_package = package && package_at(waiter.caller) == package;
        if (is_in_package != best_is_in_package ? is_in_package : waiter.since > best.since) {
            best = waiter;
            best_is_in_package = is_in_package;
        }
    }
    return best_is_in_package || is_any_good ? best : (struct waiter){0};
}

uint32_t waiter_site_beside(const void *caller, uint32_t (*package_of)(const void *address)) {
    struct waiter best = {0};
    for (const volatile struct waiter *slot = waiters; slot < waiters + slots_used; slot++) {
        struct waiter waiter = {slot->caller, slot->since, slot->site};
        if (waiter.caller && waiter.since > best.since && package_of(waiter.caller) == package_of(caller))
            best = waiter;
    }
    return best.site;
}

void waiters_forget(void) {
    for (struct waiter *slot = waiters; slot < waiters + SLOTS; slot++)
        slot->caller = NULL;
}
