/* Reading a request's method and path from its `environ` or its `scope`. */
#include "runtimes/python/recorder/requests.h"

#include "recorder/core/memory.h"
#include "runtimes/python/common/routes.h"
#include "runtimes/python/recorder/types.h"

enum { MOST_NAMES = 1000, MOST_TRIES = 3 };

enum code_role request_role(struct interpreter *interpreter, uint64_t code, uint8_t *argument) {
    enum { COUNT_BEFORE_LINE = 16, NAMES_BEFORE_FILE = 16 };
    const struct python *python = &interpreter->python;
    uint64_t count = memory_number(code + python->at.firstlineno - COUNT_BEFORE_LINE, 4);
    uint64_t names = memory_word(code + python->at.filename - NAMES_BEFORE_FILE);
    for (*argument = 0; *argument < 2 && *argument + 2u <= count; ++*argument) { /* A method has `self` first. */
        uint64_t first = tuple_item(interpreter, names, *argument),
                 second = tuple_item(interpreter, names, *argument + 1);
        if (count - *argument == 2 &&
            (python_text_is(python, first, "environ") || python_text_is(python, first, "env") ||
             python_text_is(python, second, "start_response")))
            return WSGI_CALL;
        if (count - *argument == 3 && python_text_is(python, first, "scope"))
            return ASGI_CALL;
    }
    return ORDINARY_CODE;
}

/* A server fills each request's dict in the same order, so the search begins where the key was last found. */
static bool read_item(struct interpreter *interpreter, uint64_t dict, enum request_key key, char *text, size_t size) {
    static const char *const KEYS[REQUEST_KEYS] = {"REQUEST_METHOD", "SCRIPT_NAME", "PATH_INFO", "method", "path"};
    const struct python *python = &interpreter->python;
    uint64_t *index = &interpreter->requests.indexes[key], value = python_dict_search(python, dict, KEYS[key], index);
    if (!value) {
        *index = 0;
        value = python_dict_search(python, dict, KEYS[key], index);
    }
    return python_text(python, value, text, size);
}

/* Names beyond the limit are one, which has no text. */
static uint32_t code_of_name(struct interpreter *interpreter, char *name) {
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = mix(hash, *letter);
    struct map *known = &interpreter->requests.names;
    if (known->used < MOST_NAMES)
        *map_at(known, hash | 1) = known;
    else if (!map_get(known, hash | 1))
        *name = 0;
    struct code_entry entry = {.kind = WEB_REQUEST, .descriptor = -1, .job = interpreter->job};
    return store_code(interpreter->store, entry, name, strlen(name) + 1);
}

/* 0 if the argument tells of no request, as that of an ASGI application's lifespan does not. */
static uint32_t request_of(struct interpreter *interpreter, const struct python_step *step) {
    uint64_t dict =
        memory_word(step->address + interpreter->python.at.localsplus + step->argument * WORD) & ~REFERENCE_TAGS;
    dict = kind_of(interpreter, dict) == CELL_OBJECT ? member_of(interpreter, dict, 0) : dict;
    bool is_wsgi = step->role == WSGI_CALL;
    char method[32], path[2 * NAME_SIZE] = "", name[ROUTE_SIZE];
    if (kind_of(interpreter, dict) != DICT_OBJECT ||
        !read_item(interpreter, dict, is_wsgi ? WSGI_METHOD : ASGI_METHOD, method, sizeof method))
        return 0;
    if (is_wsgi)
        read_item(interpreter, dict, WSGI_SCRIPT, path, NAME_SIZE);
    if (!read_item(interpreter, dict, is_wsgi ? WSGI_PATH : ASGI_PATH, strchr(path, 0), NAME_SIZE))
        return 0;
    route_fold(method, path, name);
    return code_of_name(interpreter, name);
}

void requests_name(struct interpreter *interpreter, struct python_stack *stack) {
    int tries = 0;
    for (struct python_step *step = stack->steps + stack->depth; step-- > stack->steps && tries < MOST_TRIES;)
        if ((step->role == WSGI_CALL || step->role == ASGI_CALL) &&
            (tries++, step->request = request_of(interpreter, step)))
            return;
}
