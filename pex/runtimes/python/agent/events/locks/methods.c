/* Standing in for the methods of Python's locks, below anything that Python code can see. */
#include "runtimes/python/agent/events/locks/methods.h"

#include <semaphore.h>
#include <string.h>

#include "agent/events/io/operation.h"
#include "runtimes/python/agent/events/locks/locks.h"
#include "runtimes/python/agent/events/methods.h"

enum { TYPE_METHODS_FIELD = 27, TYPE_ALLOC_FIELD = 36, OWNER_FIELD = 1, COUNT_FIELD = 2, TYPE_SIZE_FIELD = 2 };

PER_THREAD struct lock_wait intended_wait;

static PyObject *lock_type, *rlock_type, *queue_type, *semlock_type, *truth;
static PyObject *(*real_alloc)(PyObject *type, ssize_t items);

bool is_python_lock(const PyObject *object) {
    return object && (python_type(object) == lock_type || python_type(object) == rlock_type);
}

uint64_t python_lock_owner(const PyObject *lock) {
    return python_type(lock) == lock_type ? 0 : (uintptr_t)python_field(lock, OWNER_FIELD);
}

/* From 3.14, an RLock does not count its first acquisition. */
static bool is_held_again(const PyObject *lock) {
    return python_lock_owner(lock) && (uintptr_t)python_field(lock, COUNT_FIELD) > (py.minor < 14);
}

/* A Lock's last field is a flag, or in later versions a mutex of one byte. */
static bool would_block(const PyObject *lock) {
    if (python_type(lock) == lock_type)
        return ((const uint8_t *)lock)[(size_t)python_field(lock_type, TYPE_SIZE_FIELD) - WORD] & 1;
    return python_lock_owner(lock) && python_lock_owner(lock) != pthread_self();
}

#define ARGUMENTS PyObject *self, void *a, void *b, void *c, void *d

/* Python's signal handlers run inside a wait, and may take other locks. */
static PyObject *call_intending(struct lock_wait wait, any_method *real, ARGUMENTS) {
    struct lock_wait *intended = per_thread(intended_wait);
    if (!intended)
        return real(self, a, b, c, d);
    struct lock_wait outer = *intended;
    *intended = wait;
    PyObject *result = real(self, a, b, c, d);
    *intended = outer;
    return result;
}

static PyObject *acquire(any_method *real, ARGUMENTS) {
    if (!holders_are_followed())
        return real(self, a, b, c, d);
    struct lock_wait wait = {EVENT_WAIT, "python lock", self, .held_at = self};
    if (unlikely(would_block(self)) && trace_wants(BIT(EVENT_WAIT)))
        wait = frames_wait_for(frames_of_own_thread(), self, false);
    PyObject *result = call_intending(wait, real, self, a, b, c, d);
    if ((result == truth && !is_held_again(self)) || result == py._Py_NoneStruct)
        holder_takes(self);
    return result;
}

static PyObject *release_wholly(any_method *real, ARGUMENTS) {
    const struct lock_record *record = holders_are_followed() ? lock_record_find(self) : NULL;
    const void *semaphore = record ? record->stands_for : NULL;
    uint64_t held = holder_releases(semaphore ? semaphore_turns(semaphore) : self);
    PyObject *result = real(self, a, b, c, d);
    holder_released("python lock", semaphore ?: self, held);
    return result;
}

static PyObject *release(any_method *real, ARGUMENTS) {
    bool is_refused = python_lock_owner(self) && python_lock_owner(self) != pthread_self();
    return is_refused || is_held_again(self) ? real(self, a, b, c, d) : release_wholly(real, self, a, b, c, d);
}

static PyObject *get(any_method *real, ARGUMENTS) {
    if (!trace_wants(BIT(EVENT_WAIT)) || !holders_are_followed())
        return real(self, a, b, c, d);
    return call_intending(frames_wait_for(frames_of_own_thread(), self, true), real, self, a, b, c, d);
}

/* The start of a `SemLock`, which is inside each lock of multiprocessing's. It goes by its semaphore's address. */
struct semlock {
    sem_t *semaphore;
    unsigned long owner;
    int count, most, is_plain;
};

static const struct semlock *semlock_of(const PyObject *object) {
    return (const void *)((const char *)object + py.header_size);
}

static bool is_semlock_held_again(const struct semlock *lock) {
    return !lock->is_plain && lock->count > 1;
}

static PyObject *acquire_semlock(any_method *real, ARGUMENTS) {
    const struct semlock *lock = semlock_of(self);
    if (!holders_are_followed() || !lock->semaphore)
        return real(self, a, b, c, d);
    struct lock_record *record = lock_record_of(lock->semaphore), *made = lock_record_find(self);
    if (made && made->made_in && !made->stands_for) { /* An earlier semaphore may have had the address. */
        made->stands_for = lock->semaphore;
        lock_record_renew(lock->semaphore, made->made_in, made->made_at_line);
    }
    int value;
    if (trace_wants(BIT(EVENT_WAIT)) && !record->is_named && !sem_getvalue(lock->semaphore, &value) && !value)
        frames_name_lock(frames_of_own_thread(), self, record, false);
    struct lock_wait wait = {EVENT_WAIT, "semaphore", lock->semaphore, .held_at = lock->semaphore};
    return call_intending(wait, real, self, a, b, c, d);
}

static PyObject *release_semlock(any_method *real, ARGUMENTS) {
    const struct semlock *lock = semlock_of(self);
    uint64_t held = lock->semaphore && !is_semlock_held_again(lock) ? holder_releases(lock->semaphore) : 0;
    PyObject *result = real(self, a, b, c, d);
    holder_released("semaphore", lock->semaphore, held);
    return result;
}

/* clang-format off */
#define EACH_METHOD(X) \
    X(lock_type, acquire, acquire) X(lock_type, acquire_lock, acquire) \
    X(lock_type, __enter__, acquire) X(lock_type, release, release) \
    X(lock_type, release_lock, release) X(lock_type, __exit__, release) \
    X(rlock_type, acquire, acquire) X(rlock_type, _acquire_restore, acquire) \
    X(rlock_type, __enter__, acquire) X(rlock_type, release, release) \
    X(rlock_type, _release_save, release_wholly) X(rlock_type, __exit__, release) \
    X(queue_type, get, get) X(semlock_type, acquire, acquire_semlock) \
    X(semlock_type, __enter__, acquire_semlock) X(semlock_type, release, release_semlock) \
    X(semlock_type, __exit__, release_semlock)
/* clang-format on */

#define DEFINE(type, name, action)                                                                                     \
    static any_method *real_##type##_##name;                                                                           \
    static PyObject *traced_##type##_##name(void *self, void *a, void *b, void *c, void *d) {                          \
        return action(real_##type##_##name, self, a, b, c, d);                                                         \
    }
EACH_METHOD(DEFINE)

static const struct stand_in {
    PyObject **type;
    const char *name;
    any_method *replacement, **real;
} STAND_INS[] = {
#define LIST(type, name, action) {&type, #name, traced_##type##_##name, &real_##type##_##name},
    EACH_METHOD(LIST)};

static PyObject *traced_alloc(PyObject *type, ssize_t items);

static void replace_methods(PyObject *type, bool is_on) {
    if (!type)
        return;
    for (struct method_definition *each = python_field(type, TYPE_METHODS_FIELD); each->name; each++)
        for (const struct stand_in *stand_in = STAND_INS; stand_in < STAND_INS + COUNT_OF(STAND_INS); stand_in++) {
            void **slot = (void **)&each->function;
            if (*stand_in->type != type || strcmp(stand_in->name, each->name) ||
                (*slot == stand_in->replacement) == is_on)
                continue;
            if (is_on)
                *stand_in->real = *slot;
            methods_replace(slot, is_on ? stand_in->replacement : *stand_in->real);
        }
    void **slot = (void **)((char *)type + py.header_size) + TYPE_ALLOC_FIELD;
    real_alloc = real_alloc ?: (typeof(real_alloc))*slot;
    if (*slot == (is_on ? real_alloc : traced_alloc))
        *slot = is_on ? traced_alloc : real_alloc;
}

/* Seeks it among all types, as gevent puts classes of its own in the module. The reference is kept for good. */
static void trace_type(PyObject **type, const char *module, const char *name) {
    if (*type || !python_module(module))
        return;
    PyObject *all = py.PyObject_CallMethod(py.PyBaseObject_Type, "__subclasses__", NULL);
    for (ssize_t at = 0; all && !*type && at < py.PyList_Size(all); at++) {
        PyObject *each = py.PyList_GetItem(all, at);
        if (python_field(each, TYPE_METHODS_FIELD) && !strcmp(python_type_name(each), name))
            py.Py_IncRef(*type = each);
    }
    python_succeeded(all);
    replace_methods(*type, true);
}

static void trace_later_types(void) {
    trace_type(&queue_type, "_queue", "_queue.SimpleQueue");
    trace_type(&semlock_type, "_multiprocessing", "_multiprocessing.SemLock");
}

/* Importing a module and starting a thread make locks, so the later types are found before a thread waits on one. */
static PyObject *traced_alloc(PyObject *type, ssize_t items) {
    PyObject *lock = real_alloc(type, items);
    if (!lock || !holders_are_followed())
        return lock;
    struct frame_walk walk = frames_of_own_thread();
    bool has_frame = frames_step(&walk), is_inside = has_frame && frame_is_of_locks(&walk);
    bool is_importing = has_frame && strstr(procedure_part(walk.procedure, PROCEDURE_NAME), "_ModuleLock.");
    bool is_for_one_wait = is_inside && frames_are_idle(frames_of_own_thread());
    /* From 3.13 a call of a class may have a frame of the interpreter's own, which has no procedure. */
    while (is_inside && !is_for_one_wait && (has_frame = frames_step(&walk)) &&
           (frame_is_of_locks(&walk) || walk.procedure == &no_procedure))
        continue;
    uint32_t line = has_frame && !is_for_one_wait && walk.procedure->text_size ? frame_line(&walk) : 0;
    lock_record_renew(lock, line ? walk.procedure : NULL, line);
    if ((!queue_type && is_inside && !is_for_one_wait) ||
        (!semlock_type && !is_for_one_wait && (is_inside || is_importing))) {
        struct python_aside aside = python_step_aside();
        trace_later_types();
        python_step_back(aside);
    }
    return lock;
}

void python_locks_trace(bool is_on) {
    PyObject **const types[] = {&lock_type, &rlock_type, &queue_type, &semlock_type};
    for (size_t at = 0; !is_on && at < COUNT_OF(types); at++)
        replace_methods(*types[at], false);
    if (!is_on || !(trace_kinds & (LOCK_KINDS | NETWORK_KINDS)) || !frames_prepare() ||
        !(trace_kinds & BIT(EVENT_HOLD)))
        return;
    truth = truth ?: python_attribute(python_module("builtins"), "True");
    for (size_t at = 0; at < COUNT_OF(types); at++)
        replace_methods(*types[at], true);
    trace_type(&lock_type, "_thread", "_thread.lock");
    trace_type(&rlock_type, "_thread", "_thread.RLock");
    trace_later_types();
}
