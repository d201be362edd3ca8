/* The lock on the loader's list of objects. */
#include "agent/loader/list_lock.h"

#include <pthread.h>

#include "agent/core/kernel.h"
#include "agent/loader/objects.h"

static const pthread_mutex_t *list_lock;

/* The lock's offset in the loader's state differs between versions. During a walk it is the last mutex there that we
 * own. */
static int look_in(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Sym) *state = object_export(object, "_rtld_global");
    int self = state ? KERNEL(gettid) : 0;
    for (size_t at = 0; state && at + sizeof *list_lock <= state->st_size; at += _Alignof(pthread_mutex_t)) {
        const pthread_mutex_t *lock = (void *)(object->dlpi_addr + state->st_value + at);
        if (lock->__data.__owner == self && lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE && lock->__data.__lock)
            list_lock = lock;
    }
    return state != NULL;
}

void list_lock_find(void) {
    objects_walk(look_in, NULL);
}

bool list_lock_is_held(void) {
    return list_lock && list_lock->__data.__lock;
}
