/* Listing a thread's asyncio tasks. Up to 3.13 one weak set has those of all loops. From 3.14 each thread has a ring.
 */
#include "runtimes/python/recorder/asyncio.h"

#include "recorder/core/memory.h"

enum { FIRST_WITH_RINGS = 14, MOST_TASKS = 1 << 20 };
enum { DICT_KEYS = 2, TYPE_SIZE = 2, TYPE_DEALLOCATOR = 4 };

static uint64_t item_anywhere(const struct python *python, uint64_t dict, const char *name) {
    return python_dict_search(python, dict, name, &(uint64_t){0});
}

/* The module's file has a table of offsets for debuggers. */
static bool find_rings(struct interpreter *interpreter, struct space *space, uint64_t future_type) {
    enum { TASK_NODE = 6, RUNNING_LOOP = 10, RING_HEAD = 12, OFFSETS };
    struct asyncio *asyncio = &interpreter->asyncio;
    struct mapping *mapping = space_find(space, member_of(interpreter, future_type, TYPE_DEALLOCATOR));
    const struct image *image = mapping ? space_image(space, mapping) : NULL;
    const Elf64_Shdr *section = image ? image_section_header(image, ".AsyncioDebug") : NULL;
    uint64_t offsets[OFFSETS];
    if (!section || !memory_read(mapping->bias + section->sh_addr, offsets, sizeof offsets))
        return false;
    asyncio->node_at = offsets[TASK_NODE];
    asyncio->loop_at = offsets[RUNNING_LOOP];
    asyncio->ring_at = offsets[RING_HEAD];
    return true;
}

static bool find_asyncio(struct interpreter *interpreter, struct space *space, uint64_t state) {
    const struct python *python = &interpreter->python;
    struct asyncio *asyncio = &interpreter->asyncio;
    uint64_t globals = member_of(interpreter, interpreter_module(interpreter, state, "_asyncio", &asyncio->module), 0);
    uint64_t future_type = globals ? item_anywhere(python, globals, "Future") : 0;
    if (!future_type)
        return false;
    asyncio->future_size = member_of(interpreter, future_type, TYPE_SIZE);
    if (python->minor >= FIRST_WITH_RINGS)
        return find_rings(interpreter, space, future_type);
    uint64_t weak_set = item_anywhere(python, globals, python->minor == 11 ? "_all_tasks" : "_scheduled_tasks");
    asyncio->loop_at = python->at.running_loop;
    asyncio->running_tasks = item_anywhere(python, globals, "_current_tasks");
    return weak_set && (asyncio->set = python_instance_attribute(python, weak_set, "data"));
}

/* Before 3.13 the loop is in the thread's dict, and in 3.11 inside a holder there. */
static uint64_t running_loop(struct interpreter *interpreter, uint64_t state) {
    const struct python *python = &interpreter->python;
    memory_expect(state + interpreter->asyncio.loop_at, WORD);
    uint64_t loop = memory_word(state + interpreter->asyncio.loop_at);
    if (loop && python->minor < 13)
        loop = item_anywhere(python, loop, "__asyncio_running_event_loop__");
    if (python->minor == 11)
        loop = member_of(interpreter, loop, 0);
    return kind_of(interpreter, loop) == NONE_OBJECT ? 0 : loop;
}

/* The entries are the tasks, oldest first. Where one has ended meanwhile, the walk steps back and looks again. */
static void list_ring(struct interpreter *interpreter, uint64_t head, struct task_list *list) {
    enum { MOST_RETRIES = 16 };
    uint64_t node_at = interpreter->asyncio.node_at;
    for (int retries = 0; list->count < MOST_TASKS && retries < MOST_RETRIES;) {
        uint64_t last = list->count ? list->entries[list->count - 1] + node_at : head, next = memory_word(last);
        if (next == head)
            return;
        if (next && memory_word(next + WORD) == last) {
            task_list_add(list, next - node_at);
        } else {
            list->count -= list->count && !next;
            retries++;
            memory_look_aside();
        }
    }
}

void asyncio_list_tasks(void *engine, struct runtime_thread *thread, struct space *space, struct task_list *list) {
    struct interpreter *interpreter = engine;
    struct asyncio *asyncio = &interpreter->asyncio;
    interpreter->readings++;
    asyncio->is_found = asyncio->is_found || find_asyncio(interpreter, space, thread->state);
    if (!asyncio->is_found || !(thread->loop = running_loop(interpreter, thread->state)))
        return;
    if (asyncio->set)
        set_list(interpreter, asyncio->set, list); /* Of weak references. */
    else
        list_ring(interpreter, thread->state + asyncio->ring_at, list);
}

uint64_t asyncio_task(struct interpreter *interpreter, uint64_t loop, uint64_t entry) {
    uint64_t task = interpreter->asyncio.set ? member_of(interpreter, entry, 0) : entry;
    bool is_task = kind_of(interpreter, task) == TASK_OBJECT;
    return is_task && member_of(interpreter, task, FUTURE_LOOP) == loop ? task : 0;
}

/* Before 3.14 it is in a dict by loop, whose entries are a hash, a key and a value. From then it follows the loop. */
uint64_t asyncio_running_task(struct interpreter *interpreter, const struct runtime_thread *thread) {
    enum { INDEX_BYTES_AT = 9, COUNT_AT = 24, INDEX_AT = 32, MOST_ENTRIES = 256 };
    const struct asyncio *asyncio = &interpreter->asyncio;
    if (!asyncio->set)
        return memory_word(thread->state + asyncio->loop_at + WORD);
    uint64_t keys = member_of(interpreter, asyncio->running_tasks, DICT_KEYS);
    uint64_t entry = keys + INDEX_AT + (1ull << memory_number(keys + INDEX_BYTES_AT, 1) % 64);
    for (uint64_t left = clamp(memory_word(keys + COUNT_AT), 0, MOST_ENTRIES); left--; entry += 3 * WORD)
        if (memory_word(entry + WORD) == thread->loop)
            return memory_word(entry + 2 * WORD);
    return 0;
}

/* A task's own members begin with the future that it waits for, or from 3.13 with its flags and then that. */
uint64_t asyncio_coroutine(struct interpreter *interpreter, uint64_t task) {
    size_t words_before = interpreter->python.minor >= 13 ? 2 : 1;
    uint64_t coroutine = memory_word(task + interpreter->asyncio.future_size + words_before * WORD);
    enum object_kind kind = kind_of(interpreter, coroutine);
    return kind == GENERATOR_OBJECT || kind == STEPPER_OBJECT ? coroutine : 0;
}
