/* Reading a request's method and path from its `environ` or its `scope`. */
#include "runtimes/python/recorder/requests.h"

#include "recorder/core/memory.h"
#include "runtimes/python/common/routes.h"
#include "runtimes/python/recorder/types.h"

enum { MOST_NAMES = 1000, MOST_TRIES = 3 };

enum code_role request_role(struct interpreter *interpreter, uint64_t code, uint8_t *argument) {
    enum { COUNT_BEFORE_LINE = 16 };
    const struct python *python = &interpreter->python;
    uint64_t count = memory_number(code + python->at.firstlineno - COUNT_BEFORE_LINE, 4);
    for (*argument = 0; *argument < 2 && *argument + 2u <= count; ++*argument) { /* A method has `self` first. */
        uint64_t first = code_local_name(interpreter, code, *argument),
                 second = code_local_name(interpreter, code, *argument + 1);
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
static bool read_item(const struct python *python, uint64_t dict, enum request_key key, uint64_t *indexes, char *text) {
    static const char *const KEYS[REQUEST_KEYS] = {"REQUEST_METHOD", "SCRIPT_NAME", "PATH_INFO", "method", "path"};
    uint64_t value = python_dict_search(python, dict, KEYS[key], &indexes[key]);
    if (!value) {
        indexes[key] = 0;
        value = python_dict_search(python, dict, KEYS[key], &indexes[key]);
    }
    return python_text(python, value, text, NAME_SIZE);
}

/* False if the dict tells of no request, as that of an ASGI application's lifespan does not. */
static bool read_name(const struct python *python, uint64_t dict, bool is_wsgi, uint64_t *indexes, char *name) {
    char method[NAME_SIZE], path[2 * NAME_SIZE] = "";
    if (!read_item(python, dict, is_wsgi ? WSGI_METHOD : ASGI_METHOD, indexes, method))
        return false;
    if (is_wsgi)
        read_item(python, dict, WSGI_SCRIPT, indexes, path);
    if (!read_item(python, dict, is_wsgi ? WSGI_PATH : ASGI_PATH, indexes, strchr(path, 0)))
        return false;
    route_fold(method, path, name);
    return true;
}

static uint64_t dict_of(const struct interpreter *interpreter, struct application application, uint64_t frame) {
    uint64_t argument = memory_word(frame + application.argument_at) & ~REFERENCE_TAGS;
    return application.in_cell ? member_of(interpreter, argument, 0) : argument;
}

void request_copy(const struct interpreter *interpreter, uint64_t frame, struct copied_request *copy) {
    struct application application = interpreter->requests.latest;
    uint64_t indexes[REQUEST_KEYS], dict = dict_of(interpreter, application, frame);
    memcpy(indexes, interpreter->requests.indexes, sizeof indexes);
    copy->frame = read_name(&interpreter->python, dict, application.is_wsgi, indexes, copy->name) ? frame : 0;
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

static bool name_of(struct interpreter *interpreter, const struct python_stack *stack, const struct python_step *step,
                    char *name) {
    if (stack->request && stack->request->frame == step->address)
        return strcpy(name, stack->request->name);
    struct application application = {step->code, interpreter->python.at.localsplus + step->argument * WORD,
                                      .is_wsgi = step->role == WSGI_CALL};
    application.in_cell = kind_of(interpreter, dict_of(interpreter, application, step->address)) == CELL_OBJECT;
    uint64_t dict = dict_of(interpreter, application, step->address);
    if (kind_of(interpreter, dict) != DICT_OBJECT ||
        !read_name(&interpreter->python, dict, application.is_wsgi, interpreter->requests.indexes, name))
        return false;
    interpreter->requests.latest = application;
    return true;
}

void requests_name(struct interpreter *interpreter, struct python_stack *stack) {
    char name[ROUTE_SIZE];
    for (size_t level = stack->depth, tries = 0; level-- && tries < MOST_TRIES;) {
        struct python_step *step = &stack->steps[level];
        if (step->role != WSGI_CALL && step->role != ASGI_CALL)
            continue;
        tries++;
        if (name_of(interpreter, stack, step, name)) {
            step->request = code_of_name(interpreter, name);
            return;
        }
        /* The request has ended since the stack was read. What an inner call holds may have been rewritten. */
        if (step->code == interpreter->requests.latest.code)
            return;
    }
}
