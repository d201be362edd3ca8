/* WSGI and ASGI requests. */
#include "runtimes/python/agent/requests/web.h"

#include <string.h>

#include "agent/core/lock.h"
#include "runtimes/python/agent/requests/route_table.h"

enum { NOT_FOUND = 404, WEBS_IN_BLOCK = 64 };

/* By the requests' slots. */
static struct web *blocks[MOST_REQUESTS / WEBS_IN_BLOCK];

static void settle(struct thread *thread, struct request *request, const struct frame *frame) {
    const struct web *web = web_of(request);
    if (web->is_routed)
        return;
    char vague[ROUTE_SIZE];
    struct unrouted unrouted = {web->is_missing, thread->nodes - web->nodes_before, 0,
                                web->is_in_framework && route_shorten(web->folded, vague) ? vague : NULL};
    request->procedure = route_table_unrouted(web->folded, request->procedure, &unrouted);
    if (unrouted.earlier && frame->node->calls > unrouted.earlier)
        requests_move_calls(thread, frame, request->procedure, unrouted.earlier);
}

static struct web *web_at(uint64_t number) {
    struct web **block = &blocks[number % MOST_REQUESTS / WEBS_IN_BLOCK];
    if (unlikely(!*block)) {
        agent_lock();
        *block = *block ?: lazy_pages(WEBS_IN_BLOCK * sizeof **block);
        agent_unlock();
    }
    return *block ? *block + number % WEBS_IN_BLOCK : NULL;
}

struct web *web_of(const struct request *request) {
    return request && request->settle == settle ? web_at(request->number) : NULL;
}

struct request *web_with(const PyObject *environment) {
    struct request *request = NULL;
    while ((request = requests_next(request)) && !(web_of(request) && web_of(request)->call.environment == environment))
        continue;
    return request;
}

void web_unmap(void) {
    for (struct web **block = blocks; block < blocks + COUNT_OF(blocks); block++)
        if (*block) {
            KERNEL(munmap, *block, WEBS_IN_BLOCK * sizeof **block);
            *block = NULL;
        }
}

PyObject *web_find_environment(const struct arguments *arguments) {
    for (PyObject *const *at = arguments->at; *at; at++)
        if (value_is(*at, A_DICT) && value_is_callable(at[1]) && value_item(*at, "REQUEST_METHOD"))
            return *at;
    return NULL;
}

PyObject *web_find_scope(const struct arguments *arguments) {
    for (PyObject *const *at = arguments->at; *at; at++)
        if (value_is(*at, A_DICT) && at[1] && at[2] && value_is(value_item(*at, "type"), A_STR))
            return *at;
    return NULL;
}

static int number_of_status(PyObject *line) {
    char text[5];
    python_copy_text(line, text, sizeof text);
    return strspn(text, "0123456789") == 3 ? 100 * text[0] + 10 * text[1] + text[2] - 111 * '0' : 0;
}

PyObject *web_find_status(const struct arguments *arguments) {
    for (PyObject *const *at = arguments->at; *at; at++)
        if (value_is(*at, A_STR) && value_is(at[1], A_LIST) && (size_t)python_field(*at, 0) < ROUTE_SIZE &&
            number_of_status(*at))
            return *at;
    return NULL;
}

PyObject *web_find_message(const struct arguments *arguments) {
    for (PyObject *const *at = arguments->at; *at; at++)
        if (!at[1] && value_is(value_item(*at, "type"), A_STR))
            return *at;
    return NULL;
}

void web_note_status(struct thread *thread, const struct arguments *arguments) {
    struct web *web = web_of(requests_current(thread));
    if (!web || web->is_routed)
        return;
    PyObject *status = web_find_status(arguments) ?: value_item(web_find_message(arguments), "status");
    if (value_is(status, A_STR) || value_is(status, AN_INT))
        web->is_missing = (value_is(status, A_STR) ? number_of_status(status) : py.PyLong_AsLong(status)) == NOT_FOUND;
}

static void copy_item(PyObject *dict, const char *key, char *text, size_t size) {
    PyObject *value = value_item(dict, key);
    python_copy_text(value_is(value, A_STR) ? value : NULL, text, size);
}

static struct request *begin(struct thread *thread, struct web_call call, const char *method, char *path, size_t size) {
    /* A part of a segment could hide that the whole is a token. */
    if (strlen(path) == size - 1)
        strcpy(memrchr(path, '/', size - 3) ?: path, "/0");
    struct request *request = requests_begin(thread, &other_procedure);
    struct web *web = request ? web_at(request->number) : NULL;
    if (!web)
        return request;
    memset(web, 0, offsetof(struct web, method));
    web->call = call;
    web->nodes_before = thread->nodes;
    strcpy(web->method, method);
    strcpy(web->path, path);
    route_fold(method, path, web->folded);
    request->procedure = route_table_guess(web->folded);
    request->settle = settle;
    request->began = ticks();
    return request;
}

/* WSGI gives each byte of a path as a letter of Latin-1. */
static void restore_bytes(char *text) {
    for (const char *from = text;; from++) {
        bool is_byte = (*from & 0xFE) == 0xC2 && from[1];
        if (!(*text++ = is_byte ? (*from & 3) << 6 | (from[1] & 0x3F) : *from))
            return;
        from += is_byte;
    }
}

/* When an application has failed, a server may call one of its own for the error page. */
static bool is_error_page(const struct thread *thread, const PyObject *environment) {
    PyObject *failure = thread->last_request == environment ? py.PyErr_GetHandledException() : NULL;
    py.Py_DecRef(failure);
    return failure;
}

struct request *web_begin_wsgi(struct thread *thread, struct web_call call, PyObject *environment) {
    if (is_error_page(thread, environment))
        return NULL;
    char method[sizeof((struct web *)0)->method], path[sizeof((struct web *)0)->path];
    copy_item(environment, "REQUEST_METHOD", method, sizeof method);
    copy_item(environment, "SCRIPT_NAME", path, sizeof path / 2);
    size_t length = strlen(path);
    copy_item(environment, "PATH_INFO", path + length, sizeof path - length);
    bool is_cut = strlen(path) == sizeof path - 1;
    restore_bytes(path);
    return begin(thread, call, method, path, is_cut ? strlen(path) + 1 : sizeof path);
}

struct request *web_begin_asgi(struct thread *thread, struct web_call call, PyObject *scope) {
    char method[sizeof((struct web *)0)->method] = "WEBSOCKET", path[sizeof((struct web *)0)->path];
    PyObject *type = value_item(scope, "type");
    if (value_equals(type, "http"))
        copy_item(scope, "method", method, sizeof method);
    else if (!value_equals(type, "websocket"))
        return NULL;
    copy_item(scope, "path", path, sizeof path);
    return begin(thread, call, method, path, sizeof path);
}

struct frame *web_frame(const struct thread *thread, const struct request *request) {
    for (struct frame *frame = thread->top; frame != thread->base; frame--)
        if (frame->mark == request)
            return frame;
    return NULL;
}

/* Overwrites the value with digits: where it is a whole segment, or else wherever it stands. */
static void hide(char *path, const char *value) {
    size_t size = strlen(value);
    char *whole = strstr(path, value);
    while (whole && !(whole > path && whole[-1] == '/' && (!whole[size] || whole[size] == '/')))
        whole = strstr(whole + 1, value);
    for (char *at = whole ?: strstr(path, value); at; at = whole ? NULL : strstr(at + size, value))
        for (size_t i = 0; i < size; i++)
            at[i] = at[i] == '/' ? '/' : '0';
}

void web_hide_parameters(struct thread *thread, PyObject *parameters, PyObject *pattern) {
    struct web *web = web_of(requests_current(thread));
    PyObject *key, *value;
    for (ssize_t at = 0; web && value_is(parameters, A_DICT) && py.PyDict_Next(parameters, &at, &key, &value);) {
        char text[2 * ROUTE_SIZE], name[64] = "{";
        python_copy_text(value_is(pattern, A_STR) ? pattern : NULL, text, sizeof text);
        python_copy_text(value_is(key, A_STR) ? key : NULL, name + 1, sizeof name - 1);
        const char *own = strstr(text, name);
        if (own && strchr(":}", own[strlen(name)]))
            continue;
        python_copy_text(value_is(value, A_STR) ? value : NULL, text, sizeof text);
        if (*text)
            hide(web->path, text);
    }
}

void web_route(struct thread *thread, PyObject *pattern) {
    struct request *request = requests_current(thread);
    struct web *web = web_of(request);
    if (!web || web->is_routed || !value_is(pattern, A_STR))
        return;
    char text[2 * ROUTE_SIZE], route[ROUTE_SIZE];
    python_copy_text(pattern, text, sizeof text);
    route_of_pattern(web->method, web->path, text, route);
    web->is_routed = true;
    struct procedure *guess = request->procedure;
    request->procedure = route_table_routed(web->folded, route, guess);
    struct frame *frame = request->procedure == guess ? NULL : web_frame(thread, request);
    if (!frame)
        return;
    struct node *wrong = frame->node;
    if (named_frame_replace(thread, frame, request->procedure) && wrong->calls) {
        wrong->calls--;
        frame->node->calls++;
    }
}

void web_end_wsgi(struct thread *thread, struct request *request) {
    struct frame *frame = web_frame(thread, request);
    if (frame) {
        thread->last_request = web_of(request)->call.environment;
        requests_end(thread, request, frame);
        named_frame_replace(thread, frame, NULL);
    }
}
