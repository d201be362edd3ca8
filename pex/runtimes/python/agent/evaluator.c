/* The hooks for CPython 3.11: a frame evaluator (PEP 523), and a profile function for builtins.
 *
 * A profile function alone would do, but it switches off the specialising interpreter for all code. */
#include "agent/calls/quick.h"
#include "agent/calls/requests/named_frames.h"
#include "agent/core/journal.h"
#include "runtimes/python/agent/builtins.h"
#include "runtimes/python/agent/getitem_guard.h"
#include "runtimes/python/agent/heap/allocator.h"
#include "runtimes/python/agent/hooks.h"
#include "runtimes/python/agent/names.h"
#include "runtimes/python/agent/requests/observer.h"
#include "runtimes/python/agent/spare_stack.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/tasks/coroutines.h"
#include "runtimes/python/agent/tasks/greenlets.h"

/* The leading parts of 3.11's own structures. They are fixed for all of its releases. */
struct interpreter_frame {
    PyObject *function, *globals, *builtins, *locals, *code, *frame_object;
    struct interpreter_frame *previous;
    const uint8_t *last_instruction;
    int stack_top;
    bool is_entry;
    char owner;
    PyObject *variables[];
};

struct thread_state {
    void *previous, *next, *interpreter;
    int counters[7];
    struct {
        uint8_t use_tracing;
        struct interpreter_frame *current;
    } * evaluation;
    profile_function *profile;
};

enum { OWNED_BY_GENERATOR = 1, RETURN_GENERATOR = 75, YIELD_VALUE = 86 };
enum { TRACE_CALL = 0, TRACE_C_CALL = 4, TRACE_C_EXCEPTION = 5 };

static frame_evaluator *displaced_evaluator, *inner_evaluator;
static bool counts_builtins;

static PyObject *evaluate(void *state, void *frame, int throwing);

static const struct interpreter_frame *frame_of(PyObject *frame_object) {
    return python_field(frame_object, 1);
}

/* A request from before the hooks ends with the frames above it. */
static void return_to(struct thread *thread, const struct frame *kept) {
    const struct frame *request = named_frame_innermost(thread, REQUEST_PROCEDURE);
    if (request && request > kept) {
        if (request != thread->top)
            calls_return_to(thread, request);
        observer_drop_requests(thread);
    }
    if (thread->top > kept)
        calls_return_to(thread, kept);
}

/* A frame that was running before the hooks went in returns unseen. It is found gone at the next event. */
static void drop_returned_frames(struct thread *thread, const struct interpreter_frame *running) {
    struct procedure *procedure = NULL;
    while (running && !(procedure = names_of_code(thread, running->code, running->globals))->selected)
        running = running->previous;
    const struct frame *kept = thread->top;
    while (kept->adopted && !(kept->mark == running && kept->procedure == procedure))
        kept--;
    if (kept != thread->top)
        return_to(thread, kept);
}

static int profile(PyObject *unused, PyObject *frame, int event, PyObject *callable) {
    (void)unused;
    if (unlikely(!counts_builtins)) {
        struct python_aside aside = python_step_aside();
        py.PyEval_SetProfile(NULL, NULL);
        python_step_back(aside);
        return 0;
    }
    if (unlikely(python_heap_is_followed) && event == TRACE_CALL) /* The frame's object is made for this function. */
        python_allocator_disown((char *)frame - GC_HEADER_SIZE);
    struct thread *thread = event >= TRACE_C_CALL ? python_thread() : NULL;
    if (thread && thread->top->adopted)
        drop_returned_frames(thread, frame_of(frame));
    if (thread && event == TRACE_C_CALL)
        builtins_enter(thread, callable, frame_of(frame));
    else if (thread)
        builtins_leave(thread, callable, event == TRACE_C_EXCEPTION ? EVENT_EXCEPTION : EVENT_RETURN);
    return 0;
}

/* For each thread, and again whenever the program has put away a profile function of its own. */
static void set_profile(struct thread *thread) {
    struct hold hold = thread_hold(thread);
    struct python_aside aside = python_step_aside();
    py.PyEval_SetProfile(profile, NULL);
    python_step_back(aside);
    thread_release(thread, hold);
}

/* There is one profile function. The builtin that displaced ours has returned unseen. */
static void mind_profile(struct thread *thread, const struct thread_state *state) {
    static bool told;
    if (thread->top != thread->base && thread->top->procedure->kind == BUILTIN_PROCEDURE)
        calls_leave(thread);
    if (!state->profile) {
        set_profile(thread);
    } else if (!told) {
        told = true;
        journal_lost_calls("put in a profile function of its own. The builtins that it called meanwhile are missing.");
    }
}

/* For a frame that has ended. False if it is not on the stack, which is then made anew. */
static bool bring_to_top(struct thread *thread, const struct interpreter_frame *frame) {
    observer_drop_requests(thread);
    const struct frame *own = thread->top;
    while (own->adopted && own->mark != frame)
        own--;
    bool is_found = own->mark == frame;
    is_found ? return_to(thread, own) : stacks_rebuild(thread);
    return is_found;
}

static void check_still_installed(void *interpreter) {
    static bool told;
    if (!told && py._PyInterpreterState_GetEvalFrameFunc(interpreter) != evaluate) {
        told = true;
        journal_lost_calls(
            "put in a frame evaluator of its own, as debuggers and compilers do. Calls made under it are missing.");
    }
}

/* Plain 3.11 runs a call from bytecode without leaving its loop, and an evaluator takes that away. A call from C loses
 * nothing. They are told apart by the C stack between the two evaluations. */
static uintptr_t direct_distance;

HOT uintptr_t distance_from_caller(const struct thread_state *state) {
    return (uintptr_t)state->evaluation - cpu_stack_pointer();
}

HOT enum event_kind how_it_left(const struct thread *thread, const struct interpreter_frame *frame) {
    return thread->top->cost_kind == COST_OF_RESUME && *frame->last_instruction == YIELD_VALUE ? EVENT_YIELD
                                                                                               : EVENT_RETURN;
}

static __attribute__((noinline)) PyObject *leave_fully(struct interpreter_frame *frame, PyObject *result) {
    struct thread *thread = python_thread();
    if (unlikely(!thread))
        return result;
    if (unlikely(thread->top->mark != frame) && !bring_to_top(thread, frame))
        return result;
    enum event_kind how = unlikely(!result) ? EVENT_EXCEPTION : how_it_left(thread, frame);
    const char *exception = unlikely(!result) ? python_type_name(py.PyErr_Occurred()) : NULL;
    if (unlikely(thread->top->observed))
        observer_leave(thread, frame, how, result, exception);
    else
        calls_leave_by(thread, how, exception);
    if (unlikely(thread->top == thread->base))
        check_still_installed(py.PyInterpreterState_Get());
    return result;
}

HOT PyObject *leave_by(struct thread *thread, enum route route, struct interpreter_frame *frame, PyObject *result) {
    /* A trace names the exception. The outermost frame's end checks the evaluator, and is timed on the other routes. */
    if (route == BY_TRACE && unlikely(!result || thread->top <= thread->base + 1))
        return leave_fully(frame, result);
    bool is_done = quick_leave(thread, route, frame, how_it_left(thread, frame));
    return likely(is_done) ? result : leave_fully(frame, result);
}

QUICK_ROUTES(PyObject *, leave, true, (struct interpreter_frame * frame, PyObject *result), frame, result)

HOT bool is_first_step(const struct interpreter_frame *frame, int throwing) {
    return *frame->last_instruction == RETURN_GENERATOR && !throwing;
}

/* The thread, if it is to count the frame that it is entering. */
HOT struct thread *thread_entering(struct thread_state *state, struct interpreter_frame *frame) {
    struct thread *thread = this_thread;
    if (unlikely(!thread_is_current(thread)) &&
        !(thread = python_catch_up(&(struct entering){frame, frame->code, frame->globals})))
        return NULL;
    if (unlikely(counts_builtins) && state->profile != profile)
        mind_profile(thread, state);
    if (unlikely(thread->top->adopted))
        drop_returned_frames(thread, state->evaluation->current);
    return thread;
}

/* Returns whether the frame is counted. */
HOT bool enter_fully(struct thread *thread, struct procedure *procedure, struct interpreter_frame *frame, int throwing,
                     enum cost_kind kind) {
    bool resuming = kind == COST_OF_RESUME;
    /* Calling a generator function runs it just far enough to make the generator. Its first step is the call. */
    if (unlikely(!calls_want(thread, procedure) || (procedure->resumable && !resuming))) {
        clock_refund(thread, thread->pace.costs[COST_OF_SKIP]);
        return false;
    }
    calls_enter(thread, procedure, frame, !resuming || is_first_step(frame, throwing), kind);
    return true;
}

/* Evaluates a frame whose call has been counted. */
static __attribute__((noinline)) PyObject *evaluate_entered(void *state, void *frame, int throwing) {
    return leave_by_route(frame, inner_evaluator(state, frame, throwing));
}

static __attribute__((noinline)) PyObject *leave_coroutine(struct interpreter_frame *frame, PyObject *result) {
    struct thread *thread = python_thread();
    if (unlikely(!thread) || (unlikely(thread->top->mark != frame) && !bring_to_top(thread, frame)))
        return result;
    if (!result)
        coroutines_end(thread, frame, EVENT_EXCEPTION, python_type_name(py.PyErr_Occurred()));
    else if (*frame->last_instruction == YIELD_VALUE)
        python_coroutine_yielded(thread, frame, frame->code, result);
    else
        coroutines_end(thread, frame, EVENT_RETURN, NULL);
    return result;
}

static __attribute__((noinline)) bool enter_coroutine(struct thread *thread, struct procedure *procedure,
                                                      struct interpreter_frame *frame, int throwing) {
    return coroutines_enter(thread,
                            &(struct step){frame, frame->code, frame, procedure, is_first_step(frame, throwing), NULL});
}

static __attribute__((noinline)) PyObject *evaluate_coroutine(void *state, void *frame, int throwing) {
    return leave_coroutine(frame, inner_evaluator(state, frame, throwing));
}

HOT enum cost_kind kind_of_call(uintptr_t distance) {
    return distance == direct_distance ? COST_OF_CALL : COST_OF_CALLBACK;
}

static __attribute__((noinline)) bool enter_observed(struct thread *thread, struct procedure *procedure,
                                                     struct interpreter_frame *frame, bool is_call,
                                                     enum cost_kind kind) {
    return observer_enter(thread, &(struct step){frame, frame->code, frame, procedure, is_call, NULL}, kind);
}

static __attribute__((noinline)) PyObject *evaluate_fully(void *state, struct interpreter_frame *frame, int throwing,
                                                          uintptr_t distance) {
    struct thread *thread = thread_entering(state, frame);
    if (unlikely(!thread))
        return inner_evaluator(state, frame, throwing);
    struct procedure *procedure = names_of_code(thread, frame->code, frame->globals);
    bool is_resumed = frame->owner == OWNED_BY_GENERATOR;
    if (unlikely(procedure->is_observed) && is_resumed == procedure->resumable) {
        bool is_call = !is_resumed || is_first_step(frame, throwing);
        if (observer_examine(thread, procedure, frame, frame->code, is_call))
            return !enter_observed(thread, procedure, frame, is_call,
                                   is_resumed ? COST_OF_RESUME : kind_of_call(distance))
                       ? inner_evaluator(state, frame, throwing)
                   : procedure->awaits ? evaluate_coroutine(state, frame, throwing)
                                       : evaluate_entered(state, frame, throwing);
    }
    if (is_resumed && procedure->awaits && procedure->selected)
        return enter_coroutine(thread, procedure, frame, throwing) ? evaluate_coroutine(state, frame, throwing)
                                                                   : inner_evaluator(state, frame, throwing);
    if (!enter_fully(thread, procedure, frame, throwing, is_resumed ? COST_OF_RESUME : kind_of_call(distance)))
        return inner_evaluator(state, frame, throwing);
    /* The first counted call of all is calibration's, from bytecode. */
    direct_distance = direct_distance ?: distance;
    return evaluate_entered(state, frame, throwing);
}

HOT bool enter_quickly(struct thread *thread, enum route route, struct interpreter_frame *frame, int throwing,
                       uintptr_t distance) {
    struct procedure *procedure = names_peek(frame->code);
    if (unlikely(!procedure || counts_builtins || thread->top->adopted))
        return false;
    if (likely(!procedure->resumable))
        return quick_enter(thread, route, procedure, frame, true, kind_of_call(distance));
    return frame->owner == OWNED_BY_GENERATOR &&
           quick_enter(thread, route, procedure, frame, is_first_step(frame, throwing), COST_OF_RESUME);
}

HOT PyObject *evaluate_by(struct thread *thread, enum route route, void *state, void *frame, int throwing,
                          uintptr_t distance) {
    return likely(enter_quickly(thread, route, frame, throwing, distance))
               ? evaluate_entered(state, frame, throwing)
               : evaluate_fully(state, frame, throwing, distance);
}

QUICK_ROUTES(PyObject *, evaluate, false, (void *state, void *frame, int throwing, uintptr_t distance), state, frame,
             throwing, distance)

/* With an evaluator in place, each Python call takes C stack. Plain 3.11 takes none, and recurses without limit. */
static __attribute__((noinline)) PyObject *evaluate_deep(void *state, void *frame, int throwing) {
    struct python_aside aside = python_step_aside();
    struct hold hold = thread_hold(this_thread);
    bool is_short = spare_stack_is_needed();
    thread_release(this_thread, hold);
    /* A greenlet is saved by copying one unbroken stretch of the C stack. */
    struct spare_stack *stack = is_short && !python_has_greenlets() ? spare_stack_take() : NULL;
    if (is_short && !stack) {
        journal_lost_calls("recursed too deeply to be followed safely. Its later calls are missing.");
        clock_note_end();
        python_stop();
    }
    python_step_back(aside);
    if (stack)
        return spare_stack_run(stack, evaluate, state, frame, throwing);
    return (is_short ? inner_evaluator : evaluate)(state, frame, throwing);
}

static PyObject *evaluate(void *state, void *frame, int throwing) {
    if (unlikely(spare_stack_may_be_needed()))
        return evaluate_deep(state, frame, throwing);
    return evaluate_by_route(state, frame, throwing, distance_from_caller(state));
}

static PyObject *evaluate_guarded(void *state, void *call, int throwing) {
    const struct interpreter_frame *frame = call;
    /* A frame that turns into a generator lets go of its names as it runs. */
    PyObject *names = frame->locals;
    if (unlikely(names))
        py.Py_IncRef(names);
    getitem_guard_function(frame->function);
    PyObject *result = displaced_evaluator(state, call, throwing);
    if (unlikely(names)) {
        getitem_guard_class(names);
        py.Py_DecRef(names);
    }
    return result;
}

static bool install(void) {
    void *interpreter = py.PyInterpreterState_Get();
    if (!inner_evaluator) {
        displaced_evaluator = py._PyInterpreterState_GetEvalFrameFunc(interpreter);
        inner_evaluator = getitem_needs_guard() ? evaluate_guarded : displaced_evaluator;
    }
    py._PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate);
    counts_builtins = session.options & COUNT_BUILTINS;
    return true;
}

static void remove_hooks(void) {
    void *interpreter = py.PyInterpreterState_Get();
    if (py._PyInterpreterState_GetEvalFrameFunc(interpreter) == evaluate)
        py._PyInterpreterState_SetEvalFrameFunc(interpreter, displaced_evaluator);
    counts_builtins = false;
}

static PyObject *first_argument(void *call) {
    PyObject *self = ((struct interpreter_frame *)call)->variables[0];
    py.Py_IncRef(self);
    return self;
}

const struct python_hooks evaluator_hooks = {install, remove_hooks, first_argument, .marks_by_frame = true};
