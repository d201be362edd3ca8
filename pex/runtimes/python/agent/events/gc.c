/* Python's garbage collections, through a callback that the program cannot see.
 *
 * The interpreter is given a list of callbacks of our own, and `gc.callbacks` stays the program's. Our first entry
 * copies the program's in behind itself, and a last one takes them out again. */
#include "runtimes/python/agent/events/gc.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/calls/gc_time.h"
#include "agent/core/journal.h"
#include "agent/core/per_thread.h"
#include "agent/events/trace.h"
#include "runtimes/python/agent/heap/allocator.h"

enum { EXEC_SLOT = 2, EXEC_SLOT_FROM_3_15 = 85 };
enum { SLOTS_FIELD = 7, KEYS_FIELD = 2, FIELDS_SEARCHED = 4096 };

struct module_slot {
    int id;
    int (*function)(PyObject *module);
};

static PyObject **list_field; /* The interpreter's field for the list. */
static PyObject *ours, *theirs, *last_entry;
static int (*fill_module)(PyObject *module);
static PER_THREAD uint64_t started_at;

static bool is_start(PyObject *phase) {
    return py.PyUnicode_CompareWithASCIIString(phase, "start") == 0;
}

static long figure(PyObject *details, const char *name) {
    PyObject *key, *value;
    for (ssize_t position = 0; py.PyDict_Next(details, &position, &key, &value);)
        if (py.PyUnicode_CompareWithASCIIString(key, name) == 0)
            return py.PyLong_AsLong(value);
    return 0;
}

static void trace(PyObject *phase, PyObject *details) {
    static const char *const GENERATIONS[] = {"generation 0", "generation 1", "generation 2"};
    struct event event = {.kind = EVENT_GC, .object = GENERATIONS[clamp(figure(details, "generation"), 0, 2)]};
    uint64_t *started = per_thread(started_at);
    if (started && is_start(phase)) {
        *started = trace_begin(&event);
    } else if (started && *started) {
        event.value = KNOWN(figure(details, "collected"));
        trace_end(&event, *started);
        *started = 0;
    }
}

static void note(PyObject *phase, PyObject *details) {
    if (trace_kinds & BIT(EVENT_GC))
        trace(phase, details);
    is_start(phase) ? gc_time_begin() : gc_time_end();
}

/* With no callback the interpreter would not have made these arguments. */
static void disown(PyObject *phase, PyObject *details) {
    for (bool has_found = true; has_found;) {
        PyObject *key, *value;
        has_found = python_allocator_disown(phase) || python_allocator_disown(python_field(details, KEYS_FIELD)) ||
                    python_allocator_disown(details) || python_allocator_disown((char *)details - GC_HEADER_SIZE);
        for (ssize_t position = 0; !has_found && py.PyDict_Next(details, &position, &key, &value);)
            has_found = python_allocator_disown(key) || python_allocator_disown(value);
    }
}

static PyObject *none(void) {
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

static void set_later_entries(PyObject *entries) {
    trace_muted++;
    if (py.PyList_SetSlice(ours, 1, PTRDIFF_MAX, entries) || (entries && py.PyList_Append(ours, last_entry)))
        py.PyErr_Clear();
    trace_muted--;
}

/* The time of the program's callbacks is no part of the collection's. */
static PyObject *called_first(PyObject *self, PyObject *const *arguments) {
    (void)self;
    bool is_alone = py.PyList_Size(theirs) == 0;
    if (is_alone && python_heap_is_followed)
        disown(arguments[0], arguments[1]);
    if (is_alone || !is_start(arguments[0]))
        note(arguments[0], arguments[1]);
    if (!is_alone)
        set_later_entries(theirs);
    return none();
}

static PyObject *called_last(PyObject *self, PyObject *const *arguments) {
    (void)self;
    set_later_entries(NULL);
    if (is_start(arguments[0]))
        note(arguments[0], arguments[1]);
    return none();
}

static PyObject *entry_for(python_callback *function) {
    PyObject *entry = python_callable(function);
    if (entry)
        py.PyObject_GC_UnTrack(entry);
    return entry;
}

/* Runs when the program imports gc. */
static int fill_module_with_theirs(PyObject *module) {
    int result = fill_module(module);
    bool has_ours = result == 0 && py.PyDict_GetItemString(py.PyModule_GetDict(module), "callbacks") == ours;
    return has_ours ? py.PyModule_AddObjectRef(module, "callbacks", theirs) : result;
}

static bool intercept_import(void) {
    static struct module_slot slots[8];
    struct built_in {
        const char *name;
        PyObject *(*define)(void);
    } **table = dlsym(RTLD_DEFAULT, "PyImport_Inittab"), *module = table ? *table : NULL;
    while (module && module->name && strcmp(module->name, "gc"))
        module++;
    if (!module || !module->name)
        return false;
    struct module_slot **own = (struct module_slot **)((char *)module->define() + py.header_size) + SLOTS_FIELD;
    size_t count = 0;
    for (; *own && (*own)[count].id && count < COUNT_OF(slots) - 1; count++)
        if ((slots[count] = (*own)[count]).id == EXEC_SLOT || slots[count].id == EXEC_SLOT_FROM_3_15) {
            fill_module = slots[count].function;
            slots[count].function = fill_module_with_theirs;
        }
    if (!fill_module || (*own)[count].id)
        return false;
    *own = slots;
    return true;
}

/* A module that is filled in as gc would be, and dropped again, tells which list the interpreter has. */
static PyObject **find_list_field(void) {
    PyObject *module = py.PyModule_New("gc"), **fields = py.PyInterpreterState_Get();
    theirs = module && fill_module(module) == 0 ? python_attribute(module, "callbacks") : NULL;
    py.Py_DecRef(module);
    for (size_t at = 0; theirs && at < FIELDS_SEARCHED; at++)
        if (fields[at] == theirs)
            return &fields[at];
    return NULL;
}

/* Both lists are kept for good, as the interpreter may be walking one when it is given the other. */
static bool prepare(void) {
    static bool has_tried;
    if (has_tried)
        return list_field;
    has_tried = true;
    last_entry = entry_for(called_last);
    ours = py.Py_BuildValue("[N]", entry_for(called_first));
    if (ours && last_entry && intercept_import()) {
        py.PyObject_GC_UnTrack(ours);
        list_field = find_list_field();
    }
    py.PyErr_Clear();
    return list_field;
}

void python_collections_watch(bool is_wanted) {
    if (is_wanted && !prepare())
        journal_note("has no figures for garbage collection: its interpreter's list of callbacks was not found.");
    PyObject *from = is_wanted ? theirs : ours, *to = is_wanted ? ours : theirs;
    if (list_field && *list_field == from) {
        set_later_entries(NULL); /* The session may have ended inside one of the program's callbacks. */
        py.Py_IncRef(to);
        __atomic_store_n(list_field, to, __ATOMIC_RELEASE);
        py.Py_DecRef(from);
    }
}
