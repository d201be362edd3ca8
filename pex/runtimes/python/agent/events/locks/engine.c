/* Telling CPython's own locks from the program's, by the code that takes them. Its conditions make up the GIL. */
#include "runtimes/python/agent/events/locks/locks.h"

#include "agent/loader/objects.h"
#include "runtimes/python/agent/events/locks/methods.h"

static bool threads_park; /* From 3.13, a thread may wait for a lock on a semaphore of its own. */

/* A thread that parks has a semaphore on its stack, just after the address of the lock that it waits for. */
const void *python_parked_on(const void *semaphore) {
    return threads_park ? ((const void *const *)semaphore)[-1] : semaphore;
}

/* Outside the methods that are followed, it is a join, or a lock of the interpreter's own, such as a file's. */
static void describe_wait(const void *semaphore, struct lock_wait *wait) {
    enum { NEARBY_STACK = 2048 };
    if (per_thread_peek(intended_wait)->sort) {
        *wait = *per_thread_peek(intended_wait);
        return;
    }
    const void *lock = (uintptr_t)semaphore - (uintptr_t)wait < NEARBY_STACK ? python_parked_on(semaphore) : semaphore;
    *wait = (struct lock_wait){EVENT_WAIT, "python lock", lock, .is_idle = frames_are_idle(frames_of_own_thread())};
}

static void find_lines(uint16_t *lines) {
    frames_find_lines(frames_of_own_thread(), this_thread, lines);
}

static struct engine_locks locks = {.condition_name = "GIL", .describe_wait = describe_wait, .find_lines = find_lines};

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
