/* Telling CPython's own locks from the program's, by the code that takes them. Its conditions make up the GIL. */
#include "runtimes/python/agent/events/locks.h"

#include "agent/loader/objects.h"
#include "runtimes/agent.h"

static bool threads_park; /* From 3.13, a thread may wait for a lock on a semaphore of its own. */

/* A thread that parks has a semaphore on its stack, just after the address of the lock that it waits for. */
static const void *lock_of(const void *semaphore) {
    enum { NEARBY_STACK = 2048 };
    bool is_parked = threads_park && (uintptr_t)semaphore - (uintptr_t)&semaphore < NEARBY_STACK;
    return is_parked ? ((const void *const *)semaphore)[-1] : semaphore;
}

static struct engine_locks locks = {.condition_name = "GIL", .semaphore_name = "python lock", .lock_of = lock_of};

static int look_in(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Sym) *symbol = object_is_relocated(object) ? object_export(object, "PyThread_acquire_lock") : NULL;
    const ElfW(Phdr) *code =
        symbol ? object_segment(object, PT_LOAD, (void *)(object->dlpi_addr + symbol->st_value)) : NULL;
    static bool is_listed; /* Two threads may be looking at once. */
    if (!code || __atomic_test_and_set(&is_listed, __ATOMIC_RELAXED))
        return 0;
    /* An optimiser may have moved the busiest code to a segment of its own. */
    uintptr_t end = 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            code = segment->p_vaddr < code->p_vaddr ? segment : code;
            end = segment->p_vaddr + segment->p_memsz;
        }
    threads_park = object_export(object, "PyMutex_Lock");
    locks.code = object->dlpi_addr + code->p_vaddr;
    locks.code_size = end - code->p_vaddr;
    locks.next = engine_locks;
    __atomic_store_n(&engine_locks, &locks, __ATOMIC_RELEASE);
    return 1;
}

void python_find_locks(void) {
    if (!locks.code_size)
        objects_walk(look_in, NULL);
}
