/* Reading a thread's Python stack, with nothing to stop the thread.
 *
 * A small function is over long before the pointer to its frame can be followed, and trying again would favour its
 * callers. So a moving thread's stack is taken from one copy of its data stack, in which each frame shows by its
 * instruction whether it has returned. Generators lie elsewhere: see visits.h for those. */
#include "runtimes/python/recorder/stack.h"

#include "recorder/core/memory.h"

enum { TRIES = 4, MOST_IN_CHUNK = 512 };

static struct python_stack stack;
static struct reader reader;
static struct python_thread *owner;
static bool has_unnamed_frame;
static uint64_t c_frame; /* In 3.11, the next of the evaluators' own structures on the C stack. */

static void add(const struct frame *frame) {
    enum { PREVIOUS_C_FRAME_AT = 16 };
    struct python_step *last = stack.depth ? &stack.steps[stack.depth - 1] : NULL;
    if (frame->kind == ENTRY_FRAME && last && !last->entered_at)
        last->entered_at = frame->address;
    if (frame->kind == ENTRY_FRAME || frame->role == SHIM_CODE || (stack.is_cut = stack.depth == MOST_FRAMES))
        return;
    has_unnamed_frame |= frame->is_unnamed;
    if (!last)
        owner->position = frame->instruction;
    if (frame->role == THREAD_START)
        owner->self = frame->first_local;
    stack.steps[stack.depth++] = (struct python_step){frame->step, frame->is_entry ? c_frame : 0};
    if (frame->is_entry)
        c_frame = memory_word(c_frame + PREVIOUS_C_FRAME_AT);
}

/* Adds the frame and all its callers. A generator that has yielded meanwhile has none any more. */
static bool add_chain(struct frame frame) {
    for (int steps = 0; steps < 4 * MOST_FRAMES; steps++) {
        add(&frame);
        if (stack.is_cut || !frame.previous)
            return stack.is_cut || frame.kind == (reader.python->minor == 11 ? CALL_FRAME : ENTRY_FRAME);
        if (!frame_read(&reader, frame.previous, &frame))
            break;
    }
    return false;
}

/* Adds what lies between two neighbours in the data stack, if it is still there. */
static void add_between(const struct frame *callee, const struct frame *caller) {
    size_t depth = stack.depth;
    bool has_generator = false;
    struct frame frame = *callee;
    for (int steps = 0; frame.previous != caller->address; steps++) {
        if (steps == 2 * MOST_FRAMES || !frame_read(&reader, frame.previous, &frame) || frame.kind == CALL_FRAME) {
            stack.depth = depth;
            stack.is_cut = false;
            stack.is_unsure |= has_generator;
            return;
        }
        has_generator |= frame.kind == GENERATOR_FRAME;
        add(&frame);
    }
}

static bool add_chunk(const struct frame *frames, size_t count) {
    while (--count && !stack.is_cut) {
        add(&frames[count]);
        add_between(&frames[count], &frames[count - 1]);
    }
    return stack.is_cut || add_chain(frames[0]);
}

static bool is_unchanged(const struct frame *frame) {
    return memory_word(frame->address + reader.python->at.instr_ptr) == frame->instruction;
}

static bool is_generator(uint64_t address) {
    struct frame frame;
    return frame_read(&reader, address, &frame) && frame.kind == GENERATOR_FRAME;
}

/* Leaves out the frames that an exception has ended: those that do not change, while the thread is seen below them. */
static size_t without_raised(const struct frame *frames, size_t count, uint64_t later_top) {
    for (; count > 1 && frames[count - 1].may_have_raised && is_unchanged(&frames[count - 1]); count--) {
        uint64_t base = frames[0].address, below = frames[count - 1].address - base;
        int sightings = (reader.top - base < below) + (later_top - base < below);
        stack.is_unsure |= sightings == 1;
        if (sightings < 2)
            break;
    }
    return count;
}

/* One that has yielded is likely to be resumed soon. */
static bool catch_running(int memory, struct frame *generator) {
    enum { LOOKS = 8 };
    for (int look = 0; look < LOOKS && !generator->previous; look++) {
        memory_look_at(memory);
        if (!frame_read(&reader, generator->address, generator) || generator->kind != GENERATOR_FRAME)
            return false;
    }
    return generator->previous;
}

static bool read_stack(int memory, pid_t own_tid) {
    static struct frame frames[MOST_IN_CHUNK];
    struct frame top;
    bool has_top = frame_read(&reader, reader.top, &top);
    size_t count = frames_in_chunk(&reader, owner->state, frames, MOST_IN_CHUNK);

    memory_look_at(memory);
    uint64_t later_top = python_top_frame(reader.python, own_tid, &owner->state, false);
    c_frame = memory_word(owner->state + reader.python->at.current_frame);
    bool is_still = has_top && later_top == top.address && is_unchanged(&top);
    is_still &= !count || is_unchanged(&frames[count - 1]);
    stack.has_moved |= !is_still;
    bool in_generator = has_top && top.kind == GENERATOR_FRAME;
    stack.is_unsure |= later_top != reader.top && (in_generator || is_generator(later_top));
    if (in_generator && !top.previous) {
        stack.is_unsure = true;
        has_top = catch_running(memory, &top);
    }

    /* A finalizer is beyond the chunk's frames if it runs while the one that held its object returns. */
    bool is_beyond = has_top && top.kind == CALL_FRAME && !top.has_returned && later_top == top.address && count &&
                     top.address > frames[count - 1].address;
    stack.depth = stack.is_cut = 0;
    if (has_top && (is_still || in_generator || is_beyond || !count) && add_chain(top))
        return true;
    stack.is_unsure |= in_generator;
    stack.depth = stack.is_cut = 0;
    return count && add_chunk(frames, without_raised(frames, count, later_top));
}

const struct python_stack *python_stack(struct python *python, uint32_t job, int memory, pid_t own_tid,
                                        struct python_thread *thread) {
    enum { LONGEST_GAP_BETWEEN_SEARCHES = 64 };
    /* A thread of a native library never has a state, and looking for one takes a walk over all threads. */
    bool may_search = thread->misses < LONGEST_GAP_BETWEEN_SEARCHES || !(thread->misses % LONGEST_GAP_BETWEEN_SEARCHES);
    reader = (struct reader){python, job, .reading = reader.reading};
    owner = thread;
    thread->self = 0;
    stack.has_moved = stack.is_unsure = false;
    stack.result = TORN_STACK;
    for (int try = 0; try < TRIES && stack.result == TORN_STACK; try++) {
        memory_look_at(memory);
        reader.reading++;
        stack.depth = 0;
        has_unnamed_frame = false;
        reader.top = python_top_frame(python, own_tid, &thread->state, may_search);
        if (!reader.top || (read_stack(memory, own_tid) && !has_unnamed_frame))
            stack.result = stack.depth ? READ_STACK : NO_FRAMES;
    }
    thread->misses = stack.result == NO_FRAMES ? thread->misses + 1 : 0;
    return &stack;
}
