/* The kinds of a job's types. Each type is read once. */
#include "runtimes/python/recorder/types.h"

#include "recorder/core/memory.h"

enum {
    TYPE_NAME = 1,
    TYPE_SIZE = 2,
    TYPE_FLAGS = 19,
    TYPE_BASE = 30,
    MOST_BASES = 8,
    MOST_TYPES = 4096,
    MANAGED_DICT = 1 << 4
};

static const struct {
    const char *name;
    enum object_kind kind;
} KINDS[] = {
    {"NoneType", NONE_OBJECT},
    {"coroutine", GENERATOR_OBJECT},
    {"generator", GENERATOR_OBJECT},
    {"async_generator", GENERATOR_OBJECT},
    {"async_generator_asend", STEPPER_OBJECT},
    {"async_generator_athrow", STEPPER_OBJECT},
    {"coroutine_wrapper", STEPPER_OBJECT},
    {"anext_awaitable", STEPPER_OBJECT},
    {"_asyncio.Task", TASK_OBJECT},
    {"_asyncio.Future", FUTURE_OBJECT},
    {"greenlet.greenlet", GREENLET_OBJECT},
    {"gevent._gevent_c_hub_primitives.WaitOperationsGreenlet", HUB_OBJECT},
    {"WaitOperationsGreenlet", HUB_OBJECT},
    {"frame", FRAME_OBJECT},
    {"builtin_function_or_method", BUILTIN_OBJECT},
    {"function", FUNCTION_OBJECT},
    {"method", METHOD_OBJECT},
    {"functools.partial", PARTIAL_OBJECT},
    {"cell", CELL_OBJECT},
    {"tuple", TUPLE_OBJECT},
    {"set", SET_OBJECT},
    {"dict", DICT_OBJECT},
};

uint64_t member_of(const struct interpreter *interpreter, uint64_t object, size_t index) {
    return object ? memory_word(object + interpreter->python.at.head + index * WORD) : 0;
}

static enum object_kind kind_of_type(const struct interpreter *interpreter, uint64_t type) {
    bool has_attributes = member_of(interpreter, type, TYPE_FLAGS) & MANAGED_DICT;
    for (int level = 0; type && level < MOST_BASES; level++, type = member_of(interpreter, type, TYPE_BASE)) {
        char name[64] = "";
        memory_read(member_of(interpreter, type, TYPE_NAME), name, sizeof name - 1);
        for (size_t at = 0; at < COUNT_OF(KINDS); at++)
            if (!strcmp(name, KINDS[at].name))
                return KINDS[at].kind;
    }
    return has_attributes ? INSTANCE_OBJECT : OTHER_OBJECT;
}

enum object_kind kind_of(struct interpreter *interpreter, uint64_t object) {
    uint64_t type = object && !(object % WORD) ? memory_word(object + interpreter->python.at.head - WORD) : 0;
    if (!type)
        return OTHER_OBJECT;
    if (interpreter->kinds.used > MOST_TYPES)
        map_clear(&interpreter->kinds, NULL);
    void **kind = map_at(&interpreter->kinds, type);
    return (uintptr_t)(*kind = *kind ?: (void *)(uintptr_t)kind_of_type(interpreter, type));
}

uint64_t tuple_item(struct interpreter *interpreter, uint64_t tuple, size_t index) {
    bool has_hash = interpreter->python.minor >= 14;
    return kind_of(interpreter, tuple) == TUPLE_OBJECT && index < member_of(interpreter, tuple, 0)
               ? member_of(interpreter, tuple, 1 + has_hash + index)
               : 0;
}

uint64_t attribute_of(struct interpreter *interpreter, uint64_t object, const char *name) {
    bool has_attributes = kind_of(interpreter, object) == INSTANCE_OBJECT;
    return has_attributes ? python_instance_attribute(&interpreter->python, object, name) : 0;
}

uint64_t slot_of_kind(struct interpreter *interpreter, uint64_t object, enum object_kind kind) {
    enum { MOST_SLOTS = 32 };
    uint64_t head = interpreter->python.at.head;
    uint64_t size = object ? member_of(interpreter, memory_word(object + head - WORD), TYPE_SIZE) : 0;
    for (size_t index = 0; index < MOST_SLOTS && head + index * WORD < size; index++)
        if (kind_of(interpreter, member_of(interpreter, object, index)) == kind)
            return member_of(interpreter, object, index);
    return 0;
}

/* A slot that was emptied has the hash -1. */
void set_list(struct interpreter *interpreter, uint64_t set, struct task_list *list) {
    enum { SET_MASK = 2, SET_TABLE = 3, MOST_SLOTS = 1 << 22 };
    uint64_t table = member_of(interpreter, set, SET_TABLE);
    uint64_t slots = clamp(member_of(interpreter, set, SET_MASK), 0, MOST_SLOTS) + 1;
    struct {
        uint64_t key;
        int64_t hash;
    } slot;
    for (; slots-- && memory_read(table, &slot, sizeof slot); table += sizeof slot)
        if (slot.key && slot.hash != -1)
            task_list_add(list, slot.key);
}
