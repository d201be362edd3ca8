/* Walking the thread's Python frames. It may hold no GIL, be in a signal handler, or be a daemon whose frames the main
 * thread is freeing. So nothing of Python's is called, and none of its pointers is trusted. */
#include "runtimes/python/agent/syscalls/callers.h"

#include "agent/syscalls/own_memory.h"
#include "agent/syscalls/slots.h"

enum { WORD = 8, CODE_UNIT = 2, REFERENCE_TAGS = 3, OWNED_BY_INTERPRETER = 3 };
enum { FRAME_WORDS = 16, STATE_WORDS = 32, CODE_WORDS = 32, MOST_STATES = 10000, MOST_STEPS = 2 * CALL_FRAMES };
enum { NAME_COUNT = 1 << 14, PROBES = 8 };

#define IF_PYTHON __attribute__((weak, visibility("default")))
extern IF_PYTHON const unsigned long Py_Version;
extern IF_PYTHON const char _PyRuntime[], PyCode_Type[], PyUnicode_Type[];
extern IF_PYTHON void _PyEval_EvalFrameDefault(void);

/* Each holds half of a code object's fingerprint, and its slot. */
static uint64_t *names;
static struct own_python python;
static PER_THREAD uint64_t own_state;

static uint64_t constant_word(uint64_t address) {
    return *(const uint64_t *)address;
}

uintptr_t python_callers_prepare(void) {
    python.minor = &Py_Version && Py_Version >> 24 == 3 ? Py_Version >> 16 & 0xFF : 0;
    if (python.minor < OLDEST || python.minor > NEWEST || !(python.runtime = (uintptr_t)_PyRuntime))
        return 0;
    python.is_free_threaded = python_lay_out(python.minor, python.runtime, constant_word, &python.at);
    python.code_type = (uintptr_t)PyCode_Type;
    python.text_type = (uintptr_t)PyUnicode_Type;
    const struct python_layout *at = &python.at;
    uint64_t in_state = at->native_thread_id | at->current_frame;
    uint64_t in_frame = at->previous | at->executable | at->instr_ptr | at->owner | at->globals;
    uint64_t in_code = at->filename | at->qualname | at->linetable | at->firstlineno;
    if (in_state < STATE_WORDS * WORD && in_frame < FRAME_WORDS * WORD && in_code < CODE_WORDS * WORD &&
        (names = slots_table(NAME_COUNT * sizeof *names)))
        return (uintptr_t)_PyEval_EvalFrameDefault;
    return 0;
}

/* 0 if the state is not, or no longer, that of this thread. */
static uint64_t top_frame(uint64_t state, pid_t tid) {
    const struct python_layout *at = &python.at;
    uint64_t words[STATE_WORDS];
    if (!state || !own_memory_structure(state, words, sizeof words) ||
        words[at->native_thread_id / WORD] != (uint64_t)tid)
        return 0;
    uint64_t frame = words[at->current_frame / WORD];
    /* Before 3.13 that is a structure on the C stack, which points to the frame. */
    return frame && python.minor < FIRST_THAT_TELLS ? own_memory_word(frame + (python.minor == OLDEST) * WORD) : frame;
}

static uint64_t find_top_frame(pid_t tid) {
    uint64_t frame = top_frame(*per_thread_peek(own_state), tid);
    if (frame)
        return frame;
    const struct python_layout *at = &python.at;
    size_t steps = 0;
    for (uint64_t interpreter = own_memory_word(python.runtime + at->interpreters_head);
         interpreter && ++steps < MOST_STATES; interpreter = own_memory_word(interpreter + at->interpreter_next))
        for (uint64_t state = own_memory_word(interpreter + at->threads_head); state && ++steps < MOST_STATES;
             state = own_memory_word(state + at->thread_next))
            if ((frame = top_frame(state, tid))) {
                *per_thread(own_state) = state;
                return frame;
            }
    return 0;
}

/* A code object's address alone would not do: another can come to lie there. */
static uint32_t slot_of_code(uint64_t address, const uint64_t *code, uint64_t globals) {
    const struct python_layout *at = &python.at;
    uint64_t parts[] = {code[at->head / WORD],      code[at->filename / WORD],    code[at->qualname / WORD],
                        code[at->linetable / WORD], code[at->firstlineno / WORD], address};
    uint64_t hash = 0, *place = NULL;
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        hash = ((hash ^ hash >> 32) + parts[part]) * 0x9E3779B97F4A7C15;
    for (size_t probe = 0; probe < PROBES && (!place || *place); probe++) {
        place = &names[((hash >> 18) + probe) % NAME_COUNT];
        uint64_t known = __atomic_load_n(place, __ATOMIC_ACQUIRE);
        if (known && known >> 32 == hash >> 32)
            return known;
    }
    uint32_t slot = python_code_name(&python, address, globals);
    if (slot)
        __atomic_store_n(place, hash >> 32 << 32 | slot, __ATOMIC_RELEASE);
    return slot;
}

static bool identify(uint64_t address, const uint64_t *frame, struct call_frame *found) {
    const struct python_layout *at = &python.at;
    uint64_t object = frame[at->executable / WORD] & ~(uint64_t)REFERENCE_TAGS, code[CODE_WORDS];
    if (!own_memory_structure(object, code, sizeof code) || code[at->head / WORD - 1] != python.code_type)
        return false;
    uint32_t copy = at->co_tlbc ? own_memory_word(address + at->tlbc_index) : 0;
    uint64_t start =
        copy ? own_memory_word(own_memory_word(object + at->co_tlbc) + (1ull + copy) * WORD) : object + at->bytecode;
    /* One that has not begun points just before its code. */
    int64_t unit = (int64_t)(frame[at->instr_ptr / WORD] - start) / CODE_UNIT;
    if (unit < -1 || unit >= (int64_t)code[at->head / WORD])
        return false;
    *found = (struct call_frame){slot_of_code(object, code, frame[at->globals / WORD]), unit < 0 ? 0 : unit};
    return found->slot;
}

bool python_callers_add(pid_t tid, struct call_slot *call) {
    uint32_t before = call->depth;
    *per_thread(own_memory_reader) = call->tid;
    uint64_t address = find_top_frame(tid), frame[FRAME_WORDS];
    for (int steps = 0; address && steps < MOST_STEPS && own_memory_structure(address, frame, sizeof frame); steps++) {
        if (((const uint8_t *)frame)[python.at.owner] < OWNED_BY_INTERPRETER) {
            if (call->depth == CALL_FRAMES || !identify(address, frame, &call->frames[call->depth]))
                break;
            call->depth++;
        }
        address = frame[python.at.previous / WORD];
    }
    if (call->depth > before)
        call->is_whole = !address;
    return call->depth > before;
}
