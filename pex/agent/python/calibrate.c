/* Measuring what the hooks add to a call: the same small loops are timed with the hooks out and with them in. */
#include "python/calibrate.h"

#include <string.h>

#include "core/journal.h"
#include "core/lock.h"
#include "python/builtins.h"
#include "python/hooks.h"
#include "python/names.h"

enum { FILE_INPUT = 257, ROUNDS = 9, TURNS = 100, CALLS_IN_TURN = 3 };

static const char SOURCE[] =
    "def counted(a, b):\n"
    "    return a + b\n"
    "def passed_over(a, b):\n"
    "    return a + b\n"
    "def steps(turns):\n"
    "    for i in range(turns): yield i; yield i; yield i\n"
    "def calls(turns, builtin):\n"
    "    for i in range(turns): x = counted(i, 1); x = counted(x, 1); x = counted(x, 1)\n"
    "def resumes(turns, builtin):\n"
    "    for i in steps(turns): pass\n"
    "def builtins(turns, builtin):\n"
    "    for i in range(turns): builtin(i); builtin(i); builtin(i)\n"
    "def skips(turns, builtin):\n"
    "    for i in range(turns): x = passed_over(i, 1); x = passed_over(x, 1); x = passed_over(x, 1)\n"
    "def constructs(turns, builtin):\n"
    "    for i in range(turns): str(''); str(''); str('')\n";

static struct procedure counted = {.id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true};
static struct procedure generator = {
    .id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true, .resumable = true};
static struct procedure uncounted;

bool calibrating;

static PyObject *identity(PyObject *self, PyObject *argument) {
    (void)self;
    py.Py_IncRef(argument);
    return argument;
}

/* The loop that shows this cost, or NULL if the session will never pay it. */
static const char *loop_for(enum cost_kind kind) {
    bool with_builtins = session.options & COUNT_BUILTINS;
    switch (kind) {
    case COST_OF_CALL:
        return "calls";
    case COST_OF_RESUME:
        return "resumes";
    case COST_OF_BUILTIN:
        return with_builtins ? "builtins" : NULL;
    case COST_OF_SKIP:
        return hooks == &evaluator_hooks ? "skips" : with_builtins ? "constructs" : NULL;
    default:
        return NULL;
    }
}

static void assign_procedures(PyObject *globals) {
    PyObject *key, *value;
    for (ssize_t position = 0; py.PyDict_Next(globals, &position, &key, &value);) {
        char name[16];
        python_copy_text(key, name, sizeof name);
        PyObject *code = python_attribute(value, "__code__");
        if (code)
            py.set_code_slot(code, code_slot,
                             !strcmp(name, "counted") ? &counted
                             : !strcmp(name, "steps") ? &generator
                                                      : &uncounted);
        py.Py_DecRef(code);
    }
}

struct timing {
    int64_t whole, in_callee;
};

/* The quickest round is the one that nothing disturbed. `whole` is 0 if the loop failed. */
static struct timing time_loop(struct thread *thread, PyObject *loop, PyObject *builtin) {
    struct timing best = {0};
    for (int round = 0; round < ROUNDS; round++) {
        struct thread_record *record = thread->record;
        thread->epoch = control.epoch;
        clock_charge(thread, 0);
        int64_t whole = record->totals.elapsed, outside = thread->base->node->elapsed;
        if (!python_succeeded(py.PyObject_CallFunction(loop, "iO", TURNS, builtin)))
            return (struct timing){0};
        clock_charge(thread, 0);
        calls_unwind(thread);
        whole = record->totals.elapsed - whole;
        outside = thread->base->node->elapsed - outside;
        if (thread_is_current(thread) && (!best.whole || whole < best.whole))
            best = (struct timing){whole, whole - outside};
    }
    return best;
}

static void time_loops(struct thread *thread, PyObject *globals, PyObject *builtin,
                       struct timing timings[static COST_KINDS]) {
    for (int kind = 0; kind < COST_KINDS; kind++)
        if (loop_for(kind))
            timings[kind] = time_loop(thread, py.PyDict_GetItemString(globals, loop_for(kind)), builtin);
}

static bool measure(struct thread *thread, PyObject *globals, PyObject *builtin) {
    struct timing plain[COST_KINDS] = {0}, hooked[COST_KINDS] = {0};
    time_loops(thread, globals, builtin, plain);
    if (!hooks->install())
        return false;
    time_loops(thread, globals, builtin, hooked);
    hooks->remove();
    for (int kind = 0; kind < COST_KINDS; kind++) {
        if (!plain[kind].whole || !hooked[kind].whole)
            continue;
        /* Caller and callee share the cost as they shared the hooked loop's time. */
        int64_t cost = clamp(hooked[kind].whole - plain[kind].whole, 0, INT32_MAX) / (TURNS * CALLS_IN_TURN);
        costs[kind].callee = cost * hooked[kind].in_callee / hooked[kind].whole;
        costs[kind].caller = cost - costs[kind].callee;
    }
    return plain[COST_OF_CALL].whole && hooked[COST_OF_CALL].whole;
}

void calibrate(void) {
    static const struct method_definition IDENTITY = {"identity", identity, METH_O, NULL};
    struct thread *thread = thread_claim();
    PyObject *globals = py.PyDict_New(), *builtin = py.PyCMethod_New(&IDENTITY, NULL, NULL, NULL);
    bool measured = false;
    memset(costs, 0, sizeof costs);
    calibrating = true;
    if (thread && globals && builtin &&
        python_succeeded(py.PyRun_StringFlags(SOURCE, FILE_INPUT, globals, globals, NULL)) &&
        thread_enrol(thread, "")) {
        assign_procedures(globals);
        if (session.options & COUNT_BUILTINS)
            builtins_remember(&IDENTITY, &counted);
        clock_restart(thread);
        measured = measure(thread, globals, builtin);
        thread->record->root = 0; /* The runner passes over such a record, and all its nodes. */
    }
    agent_lock();
    threads_forget_records();
    agent_unlock();
    calibrating = false;
    if (globals) /* Its functions refer back to it. The program's next collection should find nothing of ours. */
        python_succeeded(py.PyObject_CallMethod(globals, "clear", NULL));
    py.Py_DecRef(globals);
    py.Py_DecRef(builtin);
    if (!measured)
        journal_note("could not be calibrated, so its times still hold the hooks' cost.");
}
