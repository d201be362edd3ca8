/* Reading a thread's Python stack. Nothing stops the thread, so a stack that does not hold together is read again. */
#include "python/stack.h"

#include "memory.h"
#include "python/code.h"

enum { TRIES = 4, CODE_UNIT = 2, REFERENCE_TAGS = 3 };
enum { OWNED_BY_GENERATOR = 1, FIRST_OWNER_WITHOUT_CODE = 3 };

static struct frame {
    uint64_t address, code, instruction, bytecode;
    const struct code *known;
} frames[MOST_FRAMES];

/* Returns how many there are, or -1. A generator that has yielded meanwhile has no caller any more. */
static int follow_frames(const struct python *python, uint64_t address) {
    const struct python_layout *at = &python->at;
    int depth = 0;
    uint8_t owner = 0;
    for (int steps = 0; address && depth < MOST_FRAMES; address = memory_word(address + at->previous)) {
        if (address % sizeof address || !memory_read(address + at->owner, &owner, 1) || ++steps > 4 * MOST_FRAMES)
            return -1;
        if (owner < FIRST_OWNER_WITHOUT_CODE)
            frames[depth++] = (struct frame){.address = address,
                                             .code = memory_word(address + at->executable) & ~REFERENCE_TAGS,
                                             .instruction = memory_word(address + at->instr_ptr)};
    }
    bool ends_well = python->minor == 11 ? owner != OWNED_BY_GENERATOR : owner >= FIRST_OWNER_WITHOUT_CODE;
    return ends_well || address ? depth : -1;
}

static uint64_t bytecode_of(const struct python *python, const struct frame *frame) {
    const struct python_layout *at = &python->at;
    uint64_t copy = at->co_tlbc ? memory_number(frame->address + at->tlbc_index, 4) : 0;
    return copy ? memory_word(memory_word(frame->code + at->co_tlbc) + (1 + copy) * 8) : frame->code + at->bytecode;
}

/* A frame that has not begun points just before its code. */
static bool is_in(const struct frame *frame, uint64_t instruction) {
    return instruction + CODE_UNIT - frame->bytecode <= CODE_UNIT * frame->known->length;
}

/* A frame that is where it was at the last reading has kept its code object alive, so that need not be read again. */
static bool identify(struct python *python, uint32_t job, struct python_thread *thread, int depth) {
    bool has_moved = false;
    for (int level = 0; level < depth; level++) {
        struct frame *frame = &frames[depth - 1 - level];
        has_moved |= level >= REMEMBERED_FRAMES || thread->checked[level] != frame->instruction;
        frame->known = code_at(python, job, frame->code, memory_word(frame->address + python->at.globals), has_moved);
        frame->bytecode = bytecode_of(python, frame);
        if (!frame->known || !is_in(frame, frame->instruction))
            return false;
    }
    for (int level = 0; level < REMEMBERED_FRAMES; level++)
        thread->checked[level] = level < depth ? frames[depth - 1 - level].instruction : 0;
    return true;
}

static void add_frames(const struct python *python, struct python_thread *thread, int first, int depth,
                       struct path *path) {
    for (const struct frame *frame = frames + first; frame < frames + depth; frame++) {
        uint64_t unit = frame->instruction < frame->bytecode ? 0 : (frame->instruction - frame->bytecode) / CODE_UNIT;
        if (frame->known->role != SHIM_CODE && frame->known->length)
            path_add(path, frame->known->unit, frame->known->lines[unit]);
        if (frame->known->role == THREAD_START)
            thread->self = memory_word(frame->address + python->at.localsplus) & ~REFERENCE_TAGS;
    }
    if (depth == MOST_FRAMES)
        path_add(path, OUTER_UNIT, 0);
    thread->position = frames[first].instruction;
}

enum python_reading python_stack(struct python *python, uint32_t job, int memory, pid_t own_tid,
                                 struct python_thread *thread, const struct python_clues *clues, struct path *path) {
    enum { LONGEST_GAP_BETWEEN_SEARCHES = 64 };
    (void)clues;
    /* A thread of a native library never has a state, and looking for one takes a walk over all threads. */
    uint64_t misses = thread->misses;
    bool may_search = misses < LONGEST_GAP_BETWEEN_SEARCHES || misses % LONGEST_GAP_BETWEEN_SEARCHES == 0;
    thread->self = 0;
    for (int try = 0; try < TRIES; try++) {
        memory_look_at(memory);
        uint64_t top = python_top_frame(python, own_tid, &thread->state, may_search);
        int depth = top ? follow_frames(python, top) : 0;
        thread->misses = depth ? 0 : misses + 1;
        if (!depth)
            return NO_FRAMES;
        if (depth > 0 && identify(python, job, thread, depth)) {
            add_frames(python, thread, 0, depth, path);
            return READ_STACK;
        }
    }
    return TORN_STACK;
}
