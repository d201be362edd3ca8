/* The agent's sys.monitoring tool id, which it gives up to the program as soon as the program names it. */
#include "runtimes/python/agent/tool_id.h"

/* First those that are set aside for nobody, so that there is seldom a need to move. */
static const int IDS[] = {4, 3, 5, 0, 1, 2};

static int held = NO_TOOL, named = NO_TOOL;
static void (*move_away)(void);
/* A bit for each id under which the agent has disabled events: for the present selection, and for earlier ones. Only
 * `restart_events` undoes that, and for every tool at once. So the agent takes another id if it can. */
static unsigned disabled_now, disabled_before;
static bool is_borrowed; /* The program has claimed the id, and leaves it idle. */

static void restart_events(PyObject *monitoring) {
    if (python_succeeded(py.PyObject_CallMethod(monitoring, "restart_events", NULL)))
        disabled_now = disabled_before = 0;
}

static void before_use(PyObject *id, bool sets_events) {
    if (python_type(id) != py.PyLong_Type)
        return;
    struct python_aside aside = python_step_aside();
    long number = py.PyLong_AsLong(id);
    py.PyErr_Clear();
    if (number == held && move_away) {
        named = held;
        move_away();
        named = NO_TOOL;
    }
    PyObject *monitoring = sets_events && number != held ? py.PySys_GetObject("monitoring") : NULL;
    if (monitoring && (size_t)number < COUNT_OF(IDS) && (disabled_now | disabled_before) & BIT(number))
        restart_events(monitoring); /* The program's tool would miss those events. */
    python_step_back(aside);
}

/* The functions of sys.monitoring whose first argument is a tool id. */
#define FUNCTIONS_OF_AN_ID(X)                                                                                          \
    X(use_tool_id)                                                                                                     \
    X(free_tool_id)                                                                                                    \
    X(clear_tool_id)                                                                                                   \
    X(get_tool) X(register_callback) X(get_events) X(set_events) X(get_local_events) X(set_local_events)

typedef PyObject *fast_function(PyObject *self, void *arguments, ssize_t count);

struct watched {
    struct method_definition copy;
    fast_function *original; /* A function that takes a single object ignores `count`. */
};

#define DECLARE(name) static struct watched name##_watched;
FUNCTIONS_OF_AN_ID(DECLARE)

static PyObject *call(const struct watched *watched, PyObject *self, void *arguments, ssize_t count) {
    if (watched->copy.flags == METH_O || count > 0)
        before_use(watched->copy.flags == METH_O ? arguments : *(PyObject **)arguments,
                   watched == &set_events_watched || watched == &set_local_events_watched);
    return watched->original(self, arguments, count);
}

#define DEFINE(name)                                                                                                   \
    static PyObject *name(PyObject *self, void *arguments, ssize_t count) {                                            \
        return call(&name##_watched, self, arguments, count);                                                          \
    }
FUNCTIONS_OF_AN_ID(DEFINE)

/* The function object stays the same, so references that the program already has lead here too. */
static void watch(PyObject *monitoring, const char *name, struct watched *watched, fast_function *replacement) {
    PyObject *function = watched->original ? NULL : python_attribute(monitoring, name);
    const struct method_definition *method =
        function && python_type(function) == py.PyCFunction_Type ? python_field(function, 0) : NULL;
    if (method && (method->flags == METH_O || method->flags == METH_FASTCALL)) {
        *watched = (struct watched){*method, (void *)method->function};
        watched->copy.function = (void *)replacement;
        *(const void **)((char *)function + py.header_size) = &watched->copy;
    }
    py.Py_DecRef(function);
}

static bool claim(PyObject *monitoring, int id) {
    return python_succeeded(py.PyObject_CallMethod(monitoring, "use_tool_id", "is", id, "pex"));
}

/* Whether the id has no events, and no callback for an event that the agent uses. Only replacing one tells of it. */
static bool is_idle(PyObject *monitoring, int id) {
    static const char *const USED[] = {"PY_START",  "PY_RESUME", "PY_THROW", "PY_RETURN", "PY_YIELD",
                                       "PY_UNWIND", "CALL",      "C_RETURN", "C_RAISE"};
    PyObject *numbers = python_attribute(monitoring, "events");
    PyObject *events = py.PyObject_CallMethod(monitoring, "get_events", "i", id);
    bool idle = events && py.PyLong_AsLong(events) == 0;
    python_succeeded(events);
    for (size_t at = 0; idle && at < COUNT_OF(USED); at++) {
        long event = python_number(numbers, USED[at]);
        PyObject *former = py.PyObject_CallMethod(monitoring, "register_callback", "ilO", id, event, py._Py_NoneStruct);
        if (!(idle = former == py._Py_NoneStruct) && former)
            python_succeeded(py.PyObject_CallMethod(monitoring, "register_callback", "ilO", id, event, former));
        python_succeeded(former);
    }
    py.Py_DecRef(numbers);
    return idle;
}

static bool take_one_of(PyObject *monitoring, unsigned ids, bool (*take)(PyObject *monitoring, int id)) {
    for (const int *id = IDS; held == NO_TOOL && id < IDS + COUNT_OF(IDS); id++)
        if (*id != named && ids & BIT(*id) && take(monitoring, *id))
            held = *id;
    return held != NO_TOOL;
}

int tool_id_take(PyObject *monitoring) {
#define WATCH(name) watch(monitoring, #name, &name##_watched, name);
    FUNCTIONS_OF_AN_ID(WATCH)
    is_borrowed = !take_one_of(monitoring, ~disabled_before, claim) && !take_one_of(monitoring, disabled_before, claim);
    if (take_one_of(monitoring, ~0u, is_idle) && disabled_before & BIT(held))
        restart_events(monitoring);
    return held;
}

void tool_id_watch(void (*make_way)(void)) {
    move_away = make_way;
}

void tool_id_free(PyObject *monitoring) {
    if (!is_borrowed)
        python_succeeded(py.PyObject_CallMethod(monitoring, "free_tool_id", "i", held));
    held = NO_TOOL;
}

void tool_id_note_disabled(void) {
    disabled_now |= held == NO_TOOL ? 0 : BIT(held);
}

void tool_id_note_new_selection(void) {
    disabled_before |= disabled_now;
    disabled_now = 0;
}
