/* Measuring what the hooks add to a call: the same small loops are timed with the hooks out and with them in. */
#include "runtimes/python/agent/calibrate.h"

#include <string.h>

#include "agent/calls/time/calibration.h"
#include "agent/core/journal.h"
#include "runtimes/python/agent/builtins.h"
#include "runtimes/python/agent/hooks.h"
#include "runtimes/python/agent/names.h"

enum { FILE_INPUT = 257, CALLS_IN_TURN = 3 };
/* The branch predictor takes thousands of calls to settle. With a quarter of these turns, a cost reads 20% to 50% high.
 */
enum { TURNS = 400 };

static const char SOURCE[] =
    "def counted(a, b):\n"
    "    return a + b\n"
    "def passed_over(a, b):\n"
    "    return a + b\n"
    "def steps(turns):\n"
    "    for i in range(turns): yield i; yield i; yield i\n"
    "def calls(turns, builtin):\n"
    "    for i in range(turns): x = counted(i, 1); x = counted(x, 1); x = counted(x, 1)\n"
    "def callbacks(turns, builtin):\n"
    "    max(map(counted, range(3 * turns), range(3 * turns)))\n"
    "def resumes(turns, builtin):\n"
    "    for i in steps(turns): pass\n"
    "async def pause():\n"
    "    pass\n"
    "async def pauses(turns):\n"
    "    for i in range(turns): await pause(); await pause(); await pause()\n"
    "def awaits(turns, builtin):\n"
    "    for i in pauses(turns).__await__(): pass\n"
    "async def awaiter(turns):\n"
    "    for i in range(turns): await pause(); await pause(); await pause()\n"
    "def awaited_calls(turns, builtin):\n"
    "    for i in awaiter(turns).__await__(): pass\n"
    "def builtins(turns, builtin):\n"
    "    for i in range(turns): builtin(i); builtin(i); builtin(i)\n"
    "def skips(turns, builtin):\n"
    "    for i in range(turns): x = passed_over(i, 1); x = passed_over(x, 1); x = passed_over(x, 1)\n"
    "def constructs(turns, builtin):\n"
    "    for i in range(turns): str(''); str(''); str('')\n";

static struct procedure counted = {
    .id = OTHER_PROCEDURE, .quick_id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true};
static struct procedure generator = {.id = OTHER_PROCEDURE,
                                     .quick_id = OTHER_PROCEDURE,
                                     .selected = true,
                                     .opens = true,
                                     .published = true,
                                     .resumable = true};
static struct procedure coroutine = {
    .id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true, .resumable = true, .awaits = true};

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
    case COST_OF_CALLBACK:
        return hooks == &evaluator_hooks ? "callbacks" : NULL;
    case COST_OF_RESUME:
        return "resumes";
    case COST_OF_AWAIT:
        return "awaits";
    case COST_OF_AWAITED_CALL:
        return "awaited_calls";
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
                             !strcmp(name, "counted")                             ? &counted
                             : !strcmp(name, "steps")                             ? &generator
                             : !strcmp(name, "pause") || !strcmp(name, "awaiter") ? &coroutine
                                                                                  : &no_procedure);
        py.Py_DecRef(code);
    }
}

static void time_loop(struct thread *thread, PyObject *globals, PyObject *builtin, enum cost_kind kind, bool times_all,
                      struct timings *timings) {
    PyObject *loop = loop_for(kind) ? py.PyDict_GetItemString(globals, loop_for(kind)) : NULL;
    if (!loop)
        return;
    struct stopwatch stopwatch = calibration_start(thread, times_all);
    if (python_succeeded(py.PyObject_CallFunction(loop, "iO", TURNS, builtin)))
        calibration_stop(thread, stopwatch, timings);
}

/* The kinds take turns, so that a slow spell of the machine spoils a few rounds of each, and not all rounds of one. */
static bool measure(struct thread *thread, PyObject *globals, PyObject *builtin) {
    struct timings plain[MANAGED_COST_KINDS] = {0}, hooked[MANAGED_COST_KINDS] = {0}, timed = {0};
    for (int round = 0; round < CALIBRATION_ROUNDS; round++)
        for (int kind = 0; kind < MANAGED_COST_KINDS; kind++)
            time_loop(thread, globals, builtin, kind, false, &plain[kind]);
    if (!hooks->install())
        return false;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        for (int kind = 0; kind < MANAGED_COST_KINDS; kind++)
            time_loop(thread, globals, builtin, kind, false, &hooked[kind]);
        time_loop(thread, globals, builtin, COST_OF_CALL, true, &timed);
    }
    for (int kind = 0; kind < MANAGED_COST_KINDS; kind++)
        calibrated_costs[kind] = calibration_cost(&plain[kind], &hooked[kind], TURNS * CALLS_IN_TURN);
    calibrated_costs[COST_OF_READING] = calibration_cost(&hooked[COST_OF_CALL], &timed, 2 * TURNS * CALLS_IN_TURN);
    hooks->remove();
    return plain[COST_OF_CALL].count && hooked[COST_OF_CALL].count;
}

void calibrate(void) {
    static const struct method_definition IDENTITY = {"identity", identity, METH_O, NULL};
    struct thread *thread = NULL;
    PyObject *globals = py.PyDict_New(), *builtin = py.PyCMethod_New(&IDENTITY, NULL, NULL, NULL);
    bool measured = false;
    calibrating = true;
    if (globals && builtin && python_succeeded(py.PyRun_StringFlags(SOURCE, FILE_INPUT, globals, globals, NULL)) &&
        (thread = calibration_thread())) {
        assign_procedures(globals);
        if (session.options & COUNT_BUILTINS)
            builtins_remember(&IDENTITY, &counted);
        measured = measure(thread, globals, builtin);
        calibration_end(thread);
    }
    calibrating = false;
    if (globals) /* The dict is in a cycle with its functions, which the program's collector must not find. */
        python_succeeded(py.PyObject_CallMethod(globals, "clear", NULL));
    py.Py_DecRef(globals);
    py.Py_DecRef(builtin);
    if (!measured)
        journal_note("could not be calibrated, so its times still hold the hooks' cost.");
}
