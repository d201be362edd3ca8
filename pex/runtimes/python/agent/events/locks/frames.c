/* Reading lines, and the names of locks, from a thread's frames. */
#include "runtimes/python/agent/events/locks/frames.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "runtimes/python/agent/names.h"

enum { MOST_FRAMES = 64, MOST_RUNS = 1024, TYPE_FLAGS_FIELD = 19, HAS_MANAGED_DICT = 1 << 4 };

struct python lock_reader;
static void *(*own_state_of_thread)(void);

/* Each has a line below the hash of an instruction. */
static LARGE uint64_t known_lines[512];

bool frames_prepare(void) {
    lock_reader = (struct python){.read = python_read_directly,
                                  .minor = py.minor,
                                  .runtime = (uintptr_t)py._PyRuntime,
                                  .code_type = (uintptr_t)py.PyCode_Type,
                                  .text_type = (uintptr_t)py.PyUnicode_Type};
    python_find_offsets(&lock_reader);
    return (own_state_of_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
}

struct frame_walk frames_of_state(uint64_t state) {
    return (struct frame_walk){.next = python_top_frame(&lock_reader, state, ANY_THREAD)};
}

/* As the interpreter ends, it frees the states of its daemon threads. */
struct frame_walk frames_of_own_thread(void) {
    return frames_of_state(own_state_of_thread && py.Py_IsInitialized() ? (uintptr_t)own_state_of_thread() : 0);
}

bool frames_step(struct frame_walk *walk) {
    while (python_read_frame(&lock_reader, walk->address = walk->next, &walk->frame)) {
        walk->next = walk->frame.previous;
        PyObject *code = (PyObject *)walk->frame.code;
        if (walk->frame.kind != ENTRY_FRAME && python_type(code) == py.PyCode_Type) {
            walk->procedure = names_peek(code) ?: &no_procedure;
            return true;
        }
    }
    return false;
}

/* From 3.14 a slot's lowest bits are tags, and both of them mark a number. */
PyObject *frame_slot(const struct frame_walk *walk, size_t index) {
    uint64_t slot = python_word(&lock_reader, walk->address + lock_reader.at.localsplus + index * WORD);
    return (slot & REFERENCE_TAGS) == REFERENCE_TAGS ? NULL : (PyObject *)(slot & ~REFERENCE_TAGS);
}

static __attribute__((noinline)) uint32_t decode_line(struct python_code code, int64_t index) {
    code.length = index + 1;
    size_t count = python_lines(&lock_reader, &code, NULL, 0);
    if (!count || count > MOST_RUNS)
        return 0;
    struct line_run runs[count];
    python_lines(&lock_reader, &code, runs, count);
    return runs[count - 1].line;
}

uint32_t frame_line(const struct frame_walk *walk) {
    enum { LINE_MASK = (1 << 24) - 1 };
    struct python_code code;
    int64_t index = python_read_code(&lock_reader, walk->frame.code, &code)
                        ? python_instruction_index(&lock_reader, &walk->frame, code.length)
                        : -1;
    if (index < 0)
        return 0;
    uint64_t hash = (code.fingerprint + index) * HASH_FACTOR,
             *place = &known_lines[(hash >> 32) % COUNT_OF(known_lines)];
    uint64_t known = __atomic_load_n(place, __ATOMIC_RELAXED);
    if ((known ^ hash) & ~LINE_MASK)
        __atomic_store_n(place, known = (hash & ~LINE_MASK) | (decode_line(code, index) & LINE_MASK), __ATOMIC_RELAXED);
    return known & LINE_MASK;
}

/* The thread's stack lacks the frames that `pgm` leaves out, and has others that are not Python's. */
void frames_find_lines(struct frame_walk walk, const struct thread *thread, uint16_t *lines) {
    const struct frame *top = trace_cause(thread);
    size_t count = top && !top->tallied ? clamp(top - thread->base, 0, PENDING_LINES) : 0, done = 0;
    for (size_t steps = 0; done < count && steps < MOST_FRAMES && frames_step(&walk); steps++)
        for (size_t at = done; at < count; at++)
            if ((top - at)->procedure == walk.procedure) {
                uint32_t line = frame_line(&walk);
                lines[at] = line <= UINT16_MAX ? line : 0;
                done = at + 1;
                break;
            }
}

static bool is_in(const struct frame_walk *walk, const char *module) {
    return !strcmp(procedure_part(walk->procedure, MODULE_NAME), module);
}

static bool is_named(const struct frame_walk *walk, const char *name) {
    return !strcmp(procedure_part(walk->procedure, PROCEDURE_NAME), name) && is_in(walk, "threading");
}

bool frame_is_of_locks(const struct frame_walk *walk) {
    return is_in(walk, "threading") || is_in(walk, "queue") || is_in(walk, "multiprocessing.synchronize") ||
           is_in(walk, "multiprocessing.context") || is_in(walk, "multiprocessing.queues");
}

/* A semaphore is built on a condition, and yet its waiters want their turn. A thread with no frames waits to start. */
bool frames_are_idle(struct frame_walk walk) {
    if (!frames_step(&walk))
        return true;
    while (is_in(&walk, "gevent._threading")) /* Its pool of threads has a condition of its own. */
        if (!strcmp(procedure_part(walk.procedure, PROCEDURE_NAME), "_Condition.wait"))
            return true;
        else if (!frames_step(&walk))
            return false;
    if (is_named(&walk, "Condition.wait"))
        return !(frames_step(&walk) && is_named(&walk, "Semaphore.acquire"));
    return is_named(&walk, "Thread.join") || is_named(&walk, "Thread._wait_for_tstate_lock") ||
           is_named(&walk, "_shutdown");
}

static bool is_instance(PyObject *object) {
    return object && (uintptr_t)python_field(python_type(object), TYPE_FLAGS_FIELD) & HAS_MANAGED_DICT;
}

/* The first argument of a method, if it is an ordinary instance. */
static PyObject *self_of(const struct frame_walk *walk) {
    bool is_method = strchr(procedure_part(walk->procedure, PROCEDURE_NAME), '.') &&
                     python_number((PyObject *)walk->frame.code, "co_argcount") > 0;
    PyObject *self = is_method ? frame_slot(walk, 0) : NULL;
    return is_instance(self) ? self : NULL;
}

static bool read_with_care(uint64_t address, void *buffer, size_t size) {
    return kernel_can_read((void *)address, size) && python_read_directly(address, buffer, size);
}

/* This runs none of the program's code, as `getattr` might. */
static bool has_attribute(PyObject *instance, const char *name, PyObject *value) {
    struct python careful = lock_reader;
    careful.read = read_with_care;
    return python_instance_attribute(&careful, (uintptr_t)instance, name) == (uintptr_t)value;
}

/* `names` are those that the frame's code mentions. `owner` may be any object, or NULL. */
static void find_attribute(PyObject *owner, PyObject *names, PyObject *object, char name[static LOCK_NAME_SIZE]) {
    for (ssize_t at = 0; is_instance(owner) && !*name && at < (ssize_t)python_field(names, 0); at++) {
        char attribute[LOCK_NAME_SIZE / 2];
        python_copy_text(py.PyTuple_GetItem(names, at), attribute, sizeof attribute);
        if (has_attribute(owner, attribute, object))
            snprintf(name, LOCK_NAME_SIZE, "%.38s.%s", python_type_name(python_type(owner)), attribute);
    }
}

/* Looks among the attributes of `self`, and then among the module's variables. A lock that is contended is worth a look
 * at the attributes of the frame's other variables too. */
static void find_variable(const struct frame_walk *walk, PyObject *object, bool is_idle,
                          char name[static LOCK_NAME_SIZE]) {
    enum { MOST_VARIABLES = 16, MOST_NAMES = 64 };
    PyObject *code = (PyObject *)walk->frame.code, *globals = (PyObject *)walk->frame.globals, *key, *value;
    PyObject *names = python_attribute(code, "co_names");
    if (!names)
        return;
    find_attribute(self_of(walk), names, object, name);
    for (ssize_t at = 0; !*name && py.PyDict_Next(globals, &at, &key, &value);)
        if (value == object)
            python_copy_text(key, name, LOCK_NAME_SIZE);
    ssize_t count = (ssize_t)python_field(names, 0);
    if (!is_idle && count <= MOST_NAMES) {
        for (long slot = clamp(python_number(code, "co_nlocals"), 0, MOST_VARIABLES); slot--;)
            find_attribute(frame_slot(walk, slot), names, object, name);
        for (ssize_t at = 0; at < count; at++)
            find_attribute(py.PyDict_GetItem(globals, py.PyTuple_GetItem(names, at)), names, object, name);
    }
    py.Py_DecRef(names);
}

/* A lock inside a queue, a condition or an event goes by the name of that. With no GIL, a module's variables may
 * change while they are read. */
void frames_name_lock(struct frame_walk walk, PyObject *object, struct lock_record *record, bool is_idle) {
    enum { FRAMES_SEARCHED = 3 };
    if (record->is_named)
        return;
    uint64_t began = ticks();
    struct python_aside aside = python_step_aside();
    char name[LOCK_NAME_SIZE] = "";
    for (int searched = 0; !lock_reader.is_free_threaded && !*name && searched < FRAMES_SEARCHED && frames_step(&walk);)
        if (!searched && frame_is_of_locks(&walk)) {
            object = self_of(&walk) ?: object;
        } else {
            find_variable(&walk, object, is_idle, name);
            searched++;
        }
    lock_name_set(record, name);
    python_step_back(aside);
    trace_exclude(began);
}

/* A condition makes a lock for each wait. The wait is put down to the condition's own lock. */
struct lock_wait frames_wait_for(struct frame_walk walk, PyObject *lock, bool is_idle) {
    struct lock_wait wait = {EVENT_WAIT, "python lock", lock, .is_idle = is_idle || frames_are_idle(walk)};
    struct frame_walk top = walk;
    PyObject *condition = frames_step(&top) && is_named(&top, "Condition.wait") ? frame_slot(&top, 0) : NULL;
    if (is_instance(condition))
        wait.address = (void *)python_instance_attribute(&lock_reader, (uintptr_t)condition, "_lock") ?: lock;
    wait.held_at = wait.is_idle ? NULL : condition ? semaphore_turns(wait.address) : lock;
    if (condition && wait.held_at)
        lock_record_of(lock)->stands_for = wait.address;
    frames_name_lock(walk, lock, lock_record_of(wait.address), wait.is_idle);
    return wait;
}
