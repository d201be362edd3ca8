/* Finding the Python frames of the thread that is making a system call, and naming their functions in slots.
 *
 * The thread may hold no GIL, be in a signal handler, or be a daemon whose frames the main thread is freeing. So
 * nothing of Python's is called. */
#include "runtimes/python/agent/syscalls/callers.h"

#include "abi/store.h"
#include "agent/syscalls/own_memory.h"
#include "agent/syscalls/slots.h"
#include "runtimes/python/common/python.h"

enum { MOST_STATES = 10000, MOST_STEPS = 2 * CALL_FRAMES, KNOWN_CODES = 1 << 14, PROBES = 8 };
enum { SHIM = 1 }; /* Stands for the slot of code that stacks leave out. No real slot is so low. */

#define IF_PYTHON __attribute__((weak, visibility("default")))
extern IF_PYTHON const unsigned long Py_Version;
extern IF_PYTHON const char _PyRuntime[], PyCode_Type[], PyUnicode_Type[];
extern IF_PYTHON void _PyEval_EvalFrameDefault(void);

static uint64_t *known_codes; /* Each entry holds half of a code object's fingerprint, and its slot. */
static LARGE struct python python;
static PER_THREAD uint64_t own_state;

uintptr_t python_callers_prepare(void) {
    python = (struct python){.read = python_read_directly,
                             .minor = &Py_Version && Py_Version >> 24 == 3 ? Py_Version >> 16 & 0xFF : 0,
                             .runtime = (uintptr_t)_PyRuntime,
                             .code_type = (uintptr_t)PyCode_Type,
                             .text_type = (uintptr_t)PyUnicode_Type};
    if (python.minor < OLDEST_MINOR || python.minor > NEWEST_MINOR || !python.runtime)
        return 0;
    python_find_offsets(&python);
    python.read = own_memory_read;
    known_codes = slots_table(KNOWN_CODES * sizeof *known_codes);
    return known_codes ? (uintptr_t)_PyEval_EvalFrameDefault : 0;
}

static uint64_t find_top_frame(pid_t tid) {
    uint64_t frame = python_top_frame(&python, *per_thread_peek(own_state), tid);
    for (struct state_walk walk = {.steps_left = MOST_STATES}; !frame && python_next_state(&python, &walk);)
        if ((frame = python_top_frame(&python, walk.state, tid)))
            *per_thread(own_state) = walk.state;
    return frame;
}

/* Returns the slot that now names the code, or 0. Its parts are measured first, and must not change before the copy. */
static __attribute__((noinline)) uint32_t new_slot(const struct python_code *code, uint64_t globals) {
    enum { SLACK = 3 }; /* `python_text` stops this far short of the room that it is given. */
    if (python_is_shim(&python, code))
        return SHIM;
    uint64_t names[] = {code->filename, python_dict_item(&python, globals, "__name__"), code->qualname};
    size_t sizes[COUNT_OF(names)], text_size = SLACK;
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        sizes[at] = python_text(&python, names[at], NULL, NAME_SIZE);
        text_size += sizes[at] ?: 1;
    }
    size_t run_count = clamp(python_lines(&python, code, NULL, 0), 0, MOST_LINE_RUNS);
    size_t size = sizeof(struct function_slot) + run_count * sizeof(struct line_run) + text_size;
    uint32_t slot = sizes[0] ? slots_take(round_up(size, CALL_SLOT_SIZE) / CALL_SLOT_SIZE) : 0;
    if (!slot)
        return 0;
    struct function_slot *made = slot_at(slot);
    *made = (struct function_slot){0, PYTHON_FUNCTION, code->first_line, run_count, text_size};
    /* The kind comes before the copies, so that the runner never takes them for slots. */
    slot_publish(made, SLOT_FUNCTION);
    struct line_run *runs = (void *)(made + 1);
    char *text = (char *)(runs + run_count);
    bool is_whole = python_lines(&python, code, runs, run_count) >= run_count;
    for (size_t at = 0; at < COUNT_OF(names); text += sizes[at++] ?: 1)
        is_whole &= python_text(&python, names[at], text, sizes[at] + SLACK) == sizes[at];
    return is_whole ? slot : 0;
}

static uint32_t slot_of(const struct python_code *code, uint64_t globals) {
    uint64_t hash = code->fingerprint, *entry = NULL;
    for (size_t probe = 0; probe < PROBES && (!entry || *entry); probe++) {
        entry = &known_codes[((hash >> 18) + probe) % KNOWN_CODES];
        uint64_t known = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
        if (known && known >> 32 == hash >> 32)
            return known;
    }
    uint32_t slot = new_slot(code, globals);
    if (slot)
        __atomic_store_n(entry, hash >> 32 << 32 | slot, __ATOMIC_RELEASE);
    return slot;
}

/* False if the frame cannot be named, or the call has no room for it. */
static bool add_frame(const struct python_frame *frame, struct call_slot *call) {
    struct python_code code;
    if (call->depth == CALL_FRAMES || !python_read_code(&python, frame->code, &code))
        return false;
    int64_t index = python_instruction_index(&python, frame, code.length);
    uint32_t slot = index < 0 ? 0 : slot_of(&code, frame->globals);
    if (slot > SHIM)
        call->frames[call->depth++] = (struct call_frame){slot, index};
    return slot;
}

bool python_callers_add(pid_t tid, struct call_slot *call) {
    uint32_t before = call->depth;
    *per_thread(own_memory_reader) = call->tid;
    struct python_frame frame;
    uint64_t address = find_top_frame(tid);
    for (int steps = 0; steps < MOST_STEPS && python_read_frame(&python, address, &frame); steps++) {
        if (frame.kind != ENTRY_FRAME && !add_frame(&frame, call))
            break;
        address = frame.previous;
    }
    if (call->depth > before)
        call->is_whole = !address;
    return call->depth > before;
}
