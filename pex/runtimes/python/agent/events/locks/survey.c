/* Finding the waits for Python's locks that began before the agent came, and their holders.
 *
 * The kernel tells on which futex a thread sleeps. A `Lock` does not know its holder, but a frame that is inside a
 * `with` statement has the lock's `__exit__` on its stack. */
#include <string.h>

#include "agent/events/locks/futexes.h"
#include "runtimes/python/agent/events/locks/locks.h"
#include "runtimes/python/agent/events/locks/methods.h"

enum { MOST_HELD = 256, DEFINITION_FIELD = 3 };

struct held_locks {
    size_t count;
    PyObject *locks[MOST_HELD];
};

static pid_t tid_of(uint64_t state) {
    return python_word(&lock_reader, state + lock_reader.at.native_thread_id);
}

static struct state_walk all_states(void) {
    return (struct state_walk){.steps_left = SIZE_MAX, .only_interpreter = (uintptr_t)py.PyInterpreterState_Get()};
}

static uint64_t take_varint(const uint8_t **at) {
    uint64_t number = **at & 63;
    while (*(*at)++ & 64)
        number = number << 6 | (**at & 63);
    return number;
}

/* How much of the frame's stack its innermost exception handler would keep. All of that is in use. */
static size_t guarded_depth(const struct frame_walk *walk, const struct python_code *code) {
    uint64_t index = python_instruction_index(&lock_reader, &walk->frame, code->length), depth = 0;
    PyObject *table = python_attribute((PyObject *)walk->frame.code, "co_exceptiontable");
    const uint8_t *at = table ? (void *)py.PyBytes_AsString(table) : NULL;
    for (const uint8_t *end = at ? at + (size_t)python_field(table, 0) : NULL; at < end;) {
        uint64_t start = take_varint(&at), length = take_varint(&at);
        take_varint(&at);
        uint64_t kept = take_varint(&at) >> 1;
        depth = index - start < length ? kept : depth;
    }
    py.Py_DecRef(table);
    return depth;
}

/* From 3.14 the method is not bound, and its object lies beside it. */
static PyObject *lock_to_exit(const struct frame_walk *walk, size_t slot, size_t end) {
    PyObject *method = frame_slot(walk, slot), *type = method ? python_type(method) : NULL;
    bool is_bound = type == py.PyCFunction_Type;
    if (!is_bound && (type != py.PyMethodDescr_Type || slot + 1 == end))
        return NULL;
    const struct method_definition *definition = python_field(method, is_bound ? 0 : DEFINITION_FIELD);
    PyObject *lock = is_bound ? python_field(method, 1) : frame_slot(walk, slot + 1);
    return is_python_lock(lock) && !strcmp(definition->name, "__exit__") ? lock : NULL;
}

static uint32_t path_of(const struct thread *thread, const struct procedure *procedure) {
    for (const struct frame *frame = thread->top; thread->counting && frame > thread->base; frame--)
        if (frame->procedure == procedure && !frame->tallied)
            return frame->cell;
    return 0;
}

static size_t variable_count(const struct frame_walk *walk, const struct python_code *code) {
    return (code->frame_size - lock_reader.at.localsplus) / WORD -
           python_number((PyObject *)walk->frame.code, "co_stacksize");
}

static void find_held(uint64_t state, struct held_locks *held) {
    struct python_code code;
    for (struct frame_walk walk = frames_of_state(state); frames_step(&walk);) {
        size_t depth = python_read_code(&lock_reader, walk.frame.code, &code) ? guarded_depth(&walk, &code) : 0;
        for (size_t slot = depth ? variable_count(&walk, &code) : 0, end = slot + depth; slot < end; slot++) {
            PyObject *lock = lock_to_exit(&walk, slot, end);
            const struct thread *thread = lock ? thread_prepare(tid_of(state)) : NULL;
            if (!thread)
                continue;
            lock_record_of(lock)->holder =
                (union lock_holder){.tid = thread->tid, .cell = path_of(thread, walk.procedure)};
            if (held->count < MOST_HELD)
                held->locks[held->count++] = lock;
        }
    }
}

static bool is_awaited(const PyObject *object, const void *semaphore) {
    return is_python_lock(object) && (python_field(object, 0) == semaphore ||
                                      (const char *)object + py.header_size == python_parked_on(semaphore));
}

/* Looks among the locks that are held, and the variables of the innermost frame and of its module. */
static PyObject *find_awaited(struct frame_walk walk, const void *semaphore, const struct held_locks *held) {
    struct python_code code;
    PyObject *key, *value;
    for (size_t at = 0; at < held->count; at++)
        if (is_awaited(held->locks[at], semaphore))
            return held->locks[at];
    if (!frames_step(&walk) || !python_read_code(&lock_reader, walk.frame.code, &code))
        return NULL;
    for (size_t slot = variable_count(&walk, &code); slot--;)
        if (is_awaited(frame_slot(&walk, slot), semaphore))
            return frame_slot(&walk, slot);
    for (ssize_t at = 0; py.PyDict_Next((PyObject *)walk.frame.globals, &at, &key, &value);)
        if (is_awaited(value, semaphore))
            return value;
    return NULL;
}

static pid_t owner_of(const PyObject *lock) {
    for (struct state_walk states = all_states(); python_lock_owner(lock) && python_next_state(&lock_reader, &states);)
        if (python_thread_ident(&lock_reader, states.state) == python_lock_owner(lock))
            return tid_of(states.state);
    return 0;
}

/* A wait whose lock is not found may be one for the GIL, unless its frames show otherwise. */
static void survey_thread(uint64_t state, const struct held_locks *held) {
    struct frame_walk walk = frames_of_state(state);
    const struct thread *thread = walk.next && tid_of(state) != KERNEL(gettid) ? thread_prepare(tid_of(state)) : NULL;
    const void *semaphore = thread && thread->counting ? (void *)futex_wait_of(thread->tid).word : NULL;
    if (!semaphore || !kernel_can_read((const char *)semaphore - WORD, 2 * WORD))
        return;
    PyObject *lock = find_awaited(walk, semaphore, held);
    if (!lock && !frames_are_idle(walk))
        return;
    struct lock_wait wait = {EVENT_WAIT, "python lock", python_parked_on(semaphore), .is_idle = true};
    if (lock)
        wait = frames_wait_for(walk, lock, false);
    wait.holder = wait.held_at ? owner_of(lock) : 0;
    uint16_t lines[PENDING_LINES] = {0};
    frames_find_lines(walk, thread, lines);
    waiting_found(thread->tid, &wait, lines);
}

/* With no GIL, the other threads' frames do not stand still. */
void python_locks_survey(void) {
    struct held_locks held = {0};
    if (!(trace_kinds & BIT(EVENT_HOLD)) || !lock_reader.read || lock_reader.is_free_threaded)
        return;
    for (struct state_walk states = all_states(); python_next_state(&lock_reader, &states);)
        find_held(states.state, &held);
    for (struct state_walk states = all_states(); python_next_state(&lock_reader, &states);)
        survey_thread(states.state, &held);
}
