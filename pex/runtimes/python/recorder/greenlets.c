/* Only the garbage collector knows all greenlets. Its lists are read whole once. After that only their ends are, where
 * new objects and the survivors of a collection are put. */
#include "runtimes/python/recorder/greenlets.h"

#include "recorder/core/memory.h"
#include "runtimes/python/recorder/types.h"

enum { GENERATION_SIZE = 3 * WORD, LINK_SIZE = 2 * WORD, LINK_FLAGS = 3, MOST_OBJECTS = 1 << 22, MOST_NEW = 1 << 15 };
enum { NEIGHBOURS = 1 << 15, FAMILIAR_RUN = 16 };

static uint64_t next_of(uint64_t link) {
    return memory_word(link) & ~LINK_FLAGS;
}

static uint64_t previous_of(uint64_t link) {
    return memory_word(link + WORD) & ~LINK_FLAGS;
}

static bool is_list(uint64_t head) {
    return previous_of(next_of(head)) == head;
}

/* The interpreter's state has three generations in a row, each a list and two counters. That of the frozen objects
 * follows, in some versions after a pointer. */
static bool find_generations(struct greenlets *greenlets, uint64_t state) {
    enum { INTERPRETER_AT = 16, SEARCHED = 16384 };
    uint64_t from = memory_word(state + INTERPRETER_AT);
    for (uint64_t head = from; from && head < from + SEARCHED; head += WORD)
        if (is_list(head) && is_list(head + GENERATION_SIZE) && is_list(head + 2 * GENERATION_SIZE)) {
            for (size_t age = 0; age < GENERATIONS; age++)
                greenlets->generations[age].head = head + age * GENERATION_SIZE;
            uint64_t *frozen = &greenlets->generations[GENERATIONS - 1].head;
            *frozen += is_list(*frozen) ? 0 : WORD;
            return true;
        }
    return false;
}

/* Whether a search of this list has met the two as neighbours before. */
static bool is_familiar(struct greenlets *greenlets, uint64_t head, uint64_t link, bool remembers) {
    uint64_t hash = mix(mix(head, link), previous_of(link));
    uint32_t *slot = &greenlets->neighbours[hash % NEIGHBOURS];
    bool was_met = *slot == hash >> 32;
    *slot = remembers ? hash >> 32 : *slot;
    return was_met;
}

/* Goes from the newest object to older ones, and ends at a run of familiar ones that lies within the first `patience`.
 * False if the list changed on the way, and so was not followed far enough. */
static bool search(struct interpreter *interpreter, uint64_t head, size_t most, size_t patience) {
    enum { MOST_RETRIES = 16, MOST_REMEMBERED = 256 };
    struct greenlets *greenlets = &interpreter->greenlets;
    size_t retries = 0, count = 0, run = 0;
    for (uint64_t last = head, link; count < most && (link = previous_of(last)) != head;) {
        if (link && next_of(link) == last) {
            if (kind_of(interpreter, link + LINK_SIZE) == GREENLET_OBJECT)
                *map_at(&greenlets->known, link + LINK_SIZE) = greenlets;
            run = is_familiar(greenlets, head, link, count++ < MOST_REMEMBERED) ? run + 1 : 0;
            if (run == FAMILIAR_RUN && count <= patience)
                break;
            last = link;
        } else if (retries++ < MOST_RETRIES) {
            memory_look_aside();
            last = next_of(last) ? last : head;
        } else {
            return false;
        }
    }
    return true;
}

/* New objects can take the very places of familiar ones, so now and then all the young are read. A full collection
 * reorders the old, so only at their very end does a familiar run show that none is new. */
static void search_generations(struct interpreter *interpreter) {
    enum { SEARCHES_FOR_EACH_WHOLE = 32, FIRST_OLD = 2 };
    struct greenlets *greenlets = &interpreter->greenlets;
    greenlets->neighbours = greenlets->neighbours ?: allocate(NEIGHBOURS * sizeof *greenlets->neighbours);
    bool is_whole = !(greenlets->searches++ % SEARCHES_FOR_EACH_WHOLE);
    for (size_t age = 0; age < GENERATIONS; age++) {
        struct generation *generation = &greenlets->generations[age];
        uint64_t newest = previous_of(generation->head);
        size_t patience = !generation->newest || (is_whole && !age) ? 0 : age < FIRST_OLD ? MOST_NEW : FAMILIAR_RUN;
        if ((!age || newest != generation->newest) &&
            search(interpreter, generation->head, generation->newest ? MOST_NEW : MOST_OBJECTS, patience))
            generation->newest = newest;
    }
}

/* Greenlets share their thread's C stack. That lies just below the thread's `pthread_t`, but for the first thread's,
 * which lies above all others. */
static void find_c_stack(const struct python *python, struct runtime_thread *thread) {
    enum { MOST_STATES = 4096 };
    uint64_t own = python_thread_ident(python, thread->state), below = 0, highest = 0;
    for (struct state_walk walk = {.steps_left = MOST_STATES}; python_next_state(python, &walk);) {
        uint64_t other = python_thread_ident(python, walk.state);
        below = other < own && other > below ? other : below;
        highest = other > highest ? other : highest;
    }
    thread->stack_from = below;
    thread->stack_to = own;
    thread->first_stack_from = thread->is_main_thread ? highest : UINT64_MAX;
}

static bool is_in_c_stack(const struct runtime_thread *thread, uint64_t address) {
    return (address > thread->stack_from && address < thread->stack_to) || address > thread->first_stack_from;
}

/* Each thread of gevent's pool runs one greenlet and never switches, so it has no tasks. */
static bool is_pool_thread(const struct python *python, const struct runtime_thread *thread) {
    struct python_frame frame = {.previous =
                                     thread->is_main_thread ? 0 : python_top_frame(python, thread->state, ANY_THREAD)};
    struct python_code code;
    uint64_t outermost = 0;
    for (int steps = 0; steps < MOST_FRAMES && python_read_frame(python, frame.previous, &frame); steps++)
        outermost = frame.kind == CALL_FRAME ? frame.code : outermost;
    return python_read_code(python, outermost, &code) && python_text_is(python, code.qualname, "_WorkerGreenlet.run");
}

void greenlets_list(struct interpreter *interpreter, struct runtime_thread *thread, struct task_list *list) {
    enum { MOST_TRIES = 64 };
    struct greenlets *greenlets = &interpreter->greenlets;
    if (interpreter->python.is_free_threaded || greenlets->tries == MOST_TRIES ||
        !interpreter_module(interpreter, thread->state, "greenlet._greenlet", &greenlets->module) ||
        is_pool_thread(&interpreter->python, thread))
        return;
    if (!greenlets->generations->head && !find_generations(greenlets, thread->state)) {
        greenlets->tries++;
        return;
    }
    search_generations(interpreter);
    find_c_stack(&interpreter->python, thread);
    for (size_t at = 0; at < greenlets->known.size; at++)
        if (greenlets->known.slots[at].key)
            task_list_add(list, greenlets->known.slots[at].key);
}

/* A part of greenlet's C++ object, as it is from release 2 on. */
struct saved_state {
    uint64_t stack_start, stack_stop, stack_copy, stack_saved, previous_stack, context;
    uint64_t top_frame; /* A frame object, or 0 unless the greenlet is suspended. */
};

/* Later releases have a pointer back to the greenlet at the start of that object. */
static uint64_t saved_state_of(const struct interpreter *interpreter, uint64_t greenlet, bool *is_later) {
    enum { IMPLEMENTATION = 2, WORDS_BEFORE = 6 };
    uint64_t object = member_of(interpreter, greenlet, IMPLEMENTATION);
    *is_later = memory_word(object + WORD) == greenlet;
    return object ? object + (WORDS_BEFORE + *is_later) * WORD : 0;
}

/* An entry frame lies in the C stack, of which a suspended greenlet's part may have been moved to the heap. */
static bool add_frames(struct interpreter *interpreter, const struct saved_state *saved, uint64_t address,
                       struct python_stack *stack) {
    for (int steps = 0; address && steps < 4 * MOST_FRAMES; steps++) {
        struct frame frame;
        uint64_t offset = address - saved->stack_start;
        if (!frame_read(interpreter, offset < saved->stack_saved ? saved->stack_copy + offset : address, &frame) ||
            frame.is_unnamed)
            return false;
        if (frame.head.kind != ENTRY_FRAME && frame.role != SHIM_CODE && !python_stack_add(stack, &frame, 0))
            return true;
        address = frame.head.previous;
    }
    return !address && stack->depth;
}

/* The address of a greenlet that has ended stays known until another kind of object has it. */
bool greenlet_read(struct interpreter *interpreter, const struct runtime_thread *thread, uint64_t greenlet,
                   struct python_stack *stack) {
    enum { FRAME_DATA = 1 };
    if (kind_of(interpreter, greenlet) != GREENLET_OBJECT) {
        map_remove(&interpreter->greenlets.known, greenlet);
        return false;
    }
    struct saved_state saved;
    bool is_later;
    uint64_t saved_at = saved_state_of(interpreter, greenlet, &is_later);
    if (!memory_read(saved_at, &saved, sizeof saved) || !is_in_c_stack(thread, saved.stack_start) ||
        kind_of(interpreter, saved.top_frame) != FRAME_OBJECT)
        return false;
    if (!add_frames(interpreter, &saved, member_of(interpreter, saved.top_frame, FRAME_DATA), stack))
        return false;
    /* On 3.12, the releases before 3.0.3 cut the innermost frame off from its callers. */
    if (!is_later && interpreter->python.minor == 12 && stack->depth == 1)
        return false;
    memory_look_aside();
    return memory_word(saved_at + offsetof(struct saved_state, top_frame)) == saved.top_frame;
}
