/* Reading a thread's Python stack, with nothing to stop the thread.
 *
 * A small function is over long before the pointer to its frame can be followed, and trying again would favour its
 * callers. So a moving thread's stack is taken from one copy of its data stack, in which each frame shows by its
 * instruction whether it has returned. Generators lie elsewhere: see sampler/visits.h for those. */
#include "runtimes/python/recorder/stack.h"

#include "recorder/core/memory.h"
#include "runtimes/python/recorder/requests.h"

enum { TRIES = 4, MOST_IN_CHUNK = 512, MOST_COPIED = 220, PREVIOUS_C_FRAME_AT = 16 };

/* The innermost frames of a thread that stood still. Any others are far enough out to be read later. */
struct copied_frames {
    size_t count;
    uint64_t fingerprint; /* Of the innermost frame's code, which is the likeliest to be gone when it is named. */
    struct copied_request request;
    struct copied_frame {
        uint64_t address, c_frame;
        struct python_frame head;
    } frames[MOST_COPIED];
};
_Static_assert(sizeof(struct copied_frames) <= sizeof(struct stack_copy), "A copy must hold the frames.");

/* One reading of a thread's stack. */
struct walk {
    struct interpreter *interpreter;
    struct runtime_thread *thread;
    const struct stack_request *request;
    struct python_stack *stack;
    struct reading reading;
    uint64_t top;     /* The innermost frame's address. */
    uint64_t c_frame; /* In 3.11, the next of the evaluators' own structures on the C stack. */
    bool has_unnamed_frame;
};

bool python_stack_add(struct python_stack *stack, const struct frame *frame, uint64_t entered_at) {
    if (!(stack->is_cut = stack->depth == MOST_FRAMES))
        stack->steps[stack->depth++] =
            (struct python_step){frame->step,      entered_at,          frame->address,
                                 frame->head.code, .role = frame->role, .argument = frame->argument};
    return !stack->is_cut;
}

static void add(struct walk *walk, const struct frame *frame) {
    struct python_step *last = walk->stack->depth ? &walk->stack->steps[walk->stack->depth - 1] : NULL;
    if (frame->head.kind == ENTRY_FRAME && last && !last->entered_at)
        last->entered_at = frame->address;
    if (frame->head.kind == ENTRY_FRAME || frame->role == SHIM_CODE ||
        !python_stack_add(walk->stack, frame, frame->head.is_entry ? walk->c_frame : 0))
        return;
    walk->has_unnamed_frame |= frame->is_unnamed;
    if (!last)
        walk->thread->position = frame->head.instruction;
    if (frame->role == THREAD_START)
        walk->thread->object = frame->thread_object;
    if (frame->head.is_entry)
        walk->c_frame = memory_word(walk->c_frame + PREVIOUS_C_FRAME_AT);
}

/* Adds the frame and all its callers. A generator that has yielded meanwhile has none any more. */
static bool add_chain(struct walk *walk, struct frame frame) {
    for (int steps = 0; steps < 4 * MOST_FRAMES; steps++) {
        add(walk, &frame);
        if (walk->stack->is_cut || !frame.head.previous)
            return walk->stack->is_cut ||
                   frame.head.kind == (walk->interpreter->python.minor == 11 ? CALL_FRAME : ENTRY_FRAME);
        if (!frame_read(walk->interpreter, frame.head.previous, &frame))
            break;
    }
    return false;
}

/* Adds what lies between two neighbours in the data stack, if it is still there. */
static void add_between(struct walk *walk, const struct frame *callee, const struct frame *caller) {
    size_t depth = walk->stack->depth;
    bool has_generator = false;
    struct frame frame = *callee;
    for (int steps = 0; frame.head.previous != caller->address; steps++) {
        if (steps == 2 * MOST_FRAMES || !frame_read(walk->interpreter, frame.head.previous, &frame) ||
            frame.head.kind == CALL_FRAME) {
            walk->stack->depth = depth;
            walk->stack->is_cut = false;
            walk->reading.is_unsure |= has_generator;
            return;
        }
        has_generator |= frame.head.kind == GENERATOR_FRAME;
        add(walk, &frame);
    }
}

static bool add_chunk(struct walk *walk, const struct frame *frames, size_t count) {
    while (--count && !walk->stack->is_cut) {
        add(walk, &frames[count]);
        add_between(walk, &frames[count], &frames[count - 1]);
    }
    return walk->stack->is_cut || add_chain(walk, frames[0]);
}

static bool is_unchanged(struct walk *walk, const struct frame *frame) {
    return memory_word(frame->address + walk->interpreter->python.at.instr_ptr) == frame->head.instruction;
}

static bool is_generator(struct walk *walk, uint64_t address) {
    struct frame frame;
    return frame_read(walk->interpreter, address, &frame) && frame.head.kind == GENERATOR_FRAME;
}

/* Leaves out the frames that an exception has ended: those that do not change, while the thread is seen below them. */
static size_t without_raised(struct walk *walk, const struct frame *frames, size_t count, uint64_t later_top) {
    for (; count > 1 && frames[count - 1].head.may_have_raised && is_unchanged(walk, &frames[count - 1]); count--) {
        uint64_t base = frames[0].address, below = frames[count - 1].address - base;
        int sightings = (walk->top - base < below) + (later_top - base < below);
        walk->reading.is_unsure |= sightings == 1;
        if (sightings < 2)
            break;
    }
    return count;
}

/* A generator that has yielded is likely to be resumed soon. */
static bool catch_running(struct walk *walk, struct frame *generator) {
    enum { LOOKS = 8 };
    for (int look = 0; look < LOOKS && !generator->head.previous; look++) {
        memory_look_at(walk->request->memory);
        if (!frame_read(walk->interpreter, generator->address, generator) || generator->head.kind != GENERATOR_FRAME)
            return false;
    }
    return generator->head.previous;
}

static bool read_stack(struct walk *walk) {
    struct frame frames[MOST_IN_CHUNK];
    struct frame top;
    bool has_top = frame_read(walk->interpreter, walk->top, &top);
    size_t count = frames_in_chunk(walk->interpreter, walk->thread->state, walk->top, frames, MOST_IN_CHUNK);

    memory_look_at(walk->request->memory);
    uint64_t later_top = interpreter_top_frame(walk->interpreter, walk->request->tid, &walk->thread->state, false);
    walk->c_frame = memory_word(walk->thread->state + walk->interpreter->python.at.current_frame);
    bool is_still = has_top && later_top == top.address && is_unchanged(walk, &top);
    is_still &= !count || is_unchanged(walk, &frames[count - 1]);
    bool in_generator = has_top && top.head.kind == GENERATOR_FRAME;
    walk->reading.is_unsure |= later_top != walk->top && (in_generator || is_generator(walk, later_top));
    if (in_generator && !top.head.previous) {
        walk->reading.is_unsure = true;
        has_top = catch_running(walk, &top);
    }

    /* A finalizer is beyond the chunk's frames if it runs while the one that held its object returns. */
    bool is_beyond = has_top && top.head.kind == CALL_FRAME && !top.has_returned && later_top == top.address && count &&
                     top.address > frames[count - 1].address;
    python_stack_clear(walk->stack);
    if (has_top && (is_still || in_generator || is_beyond || !count) && add_chain(walk, top))
        return true;
    walk->reading.is_unsure |= in_generator;
    python_stack_clear(walk->stack);
    return count && add_chunk(walk, frames, without_raised(walk, frames, count, later_top));
}

void python_copy_stack(const void *engine, uint64_t state, pid_t tid, struct stack_copy *room) {
    const struct interpreter *interpreter = engine;
    const struct python *python = &interpreter->python;
    struct copied_frames *copy = (void *)room;
    memory_expect(state, python->at.native_thread_id + WORD);
    uint64_t address = python_top_frame(python, state, tid), c_frame = memory_word(state + python->at.current_frame);
    copy->request.frame = 0;
    const struct copied_frame *application = NULL;
    for (copy->count = 0; address && copy->count < MOST_COPIED; copy->count++) {
        struct copied_frame *frame = &copy->frames[copy->count];
        *frame = (struct copied_frame){.address = address, .c_frame = c_frame};
        if (!python_read_frame(python, address, &frame->head))
            break;
        application = frame->head.code == interpreter->requests.latest.code ? frame : application;
        address = frame->head.previous;
        c_frame = frame->head.is_entry ? memory_word(c_frame + PREVIOUS_C_FRAME_AT) : c_frame;
    }
    if (application && application->head.code)
        request_copy(interpreter, application->address, &copy->request);
    copy->fingerprint = copy->count ? code_fingerprint(python, copy->frames->head.code, &(struct python_code){0}) : 0;
}

/* A frame's function can be gone by now, and its module too. So its globals must be those of a caller that is sure. */
static bool read_copy(struct walk *walk, const struct copied_frames *copy) {
    const struct python *python = &walk->interpreter->python;
    if (copy->frames->head.kind != ENTRY_FRAME &&
        copy->fingerprint != code_fingerprint(python, copy->frames->head.code, &(struct python_code){0}))
        return false;
    uint64_t doubtful_globals = 0;
    for (const struct copied_frame *copied = copy->frames;; copied++) {
        struct frame frame = {.address = copied->address, .head = copied->head};
        walk->c_frame = copied->c_frame;
        if (!frame_name(walk->interpreter, &frame))
            return false;
        bool is_same_module = frame.head.kind != ENTRY_FRAME && frame.head.globals == doubtful_globals;
        if (frame.is_doubtful && doubtful_globals && !is_same_module)
            return false;
        doubtful_globals = frame.is_doubtful ? frame.head.globals : is_same_module ? 0 : doubtful_globals;
        if (copied == &copy->frames[copy->count - 1])
            return !doubtful_globals && add_chain(walk, frame);
        add(walk, &frame);
    }
}

struct reading python_read_stack(struct interpreter *interpreter, struct runtime_thread *thread,
                                 const struct stack_request *request, struct python_stack *stack) {
    enum { LONGEST_GAP_BETWEEN_SEARCHES = 64 };
    /* A thread of a native library never has a state, and looking for one takes a walk over all threads. */
    bool may_search = thread->misses < LONGEST_GAP_BETWEEN_SEARCHES || !(thread->misses % LONGEST_GAP_BETWEEN_SEARCHES);
    struct walk walk = {interpreter, thread, request, stack, .reading.result = TORN_STACK};
    const struct copied_frames *copy = (const void *)request->copy;
    copy = copy && copy->count ? copy : NULL; /* The thread may have another state by now. */
    thread->object = 0;
    for (int try = 0; try < TRIES && walk.reading.result == TORN_STACK; try++) {
        memory_look_at(request->memory);
        interpreter->readings++;
        stack->depth = 0;
        walk.has_unnamed_frame = false;
        walk.top =
            copy ? copy->frames->address : interpreter_top_frame(interpreter, request->tid, &thread->state, may_search);
        if (!walk.top || ((copy ? read_copy(&walk, copy) : read_stack(&walk)) && !walk.has_unnamed_frame))
            walk.reading.result = stack->depth ? READ_STACK : NO_FRAMES;
    }
    stack->request = copy ? &copy->request : NULL;
    thread->misses = walk.reading.result == NO_FRAMES ? thread->misses + 1 : 0;
    return walk.reading;
}
