/* Keeping Python's free lists empty, so that each new object comes from the allocator.
 *
 * From 3.13 a count of -1 closes a list. Before that, the lists of floats and tuples close when their count says that
 * they are full. No count closes the others, so their types' destructors are wrapped to empty them at once. */
#include "runtimes/python/agent/heap/free_lists.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "runtimes/python/agent/stacks.h"

enum { TUPLE_SIZES = 20, MOST_FLOATS = 100, MOST_TUPLES = 2000, ARRAY_SIZE = 80, DISABLED = -1, MOST_LISTS = 64 };
enum { FREE_FIELD = 38, THREAD_STATE_SIZE = 32 << 10 };
enum { IS_ARRAY = -1, IS_SINGLE = -2 };

struct array {
    PyObject *items[ARRAY_SIZE];
    int count;
};

struct chain {
    PyObject *first;
    int count;
};

struct float_chain {
    int count;
    PyObject *first;
};

struct tuple_chains {
    PyObject *first[TUPLE_SIZES];
    int counts[TUPLE_SIZES];
};

/* Where a list lies in its owner: the interpreter, or in a free-threaded build the thread's state. */
static struct free_list {
    ptrdiff_t items, count;
    int link;   /* The offset in an entry of the pointer to the next one, or else IS_ARRAY or IS_SINGLE. */
    int closed; /* The count of a closed list. */
    python_destructor *release;
} lists[MOST_LISTS], *lists_end = lists, *floats, *keys;

/* The types whose lists no count closes. */
enum { SLICES, LISTS, DICTS, CONTEXTS, YIELDED_VALUES, ASENDS, FUTURE_ITERATORS, WRAPPED_TYPES };

static struct wrapped_type {
    PyObject *type;
    python_destructor *original;
    const struct free_list *list;
} wrapped[WRAPPED_TYPES];

static struct {
    int (*begin)(void *thread_state, PyObject *object);
    void (*end)(void *thread_state);
} trashcan;

static const int ZERO;
static bool is_closed;

struct free_list_check free_list_checks[2] = {{&ZERO, 0}, {&ZERO, 0}};

/* NULL in a subinterpreter, whose lists are left alone. */
static char *owner_of_lists(void) {
    void *state = python_main_state();
    return state && !python_layout.is_free_threaded ? py.main_interpreter : state;
}

static void set_count(char *owner, const struct free_list *list, int count) {
    if (py.minor >= 14)
        *(ssize_t *)(owner + list->count) = count;
    else if (list->link != IS_SINGLE)
        *(int *)(owner + list->count) = count;
}

static PyObject *pop(char *owner, const struct free_list *list) {
    PyObject **items = (PyObject **)(owner + list->items), *first = *items;
    int *count = (int *)(owner + list->count);
    if (list->link == IS_ARRAY)
        return *count > 0 ? items[--*count] : NULL;
    if (first)
        *items = list->link == IS_SINGLE ? NULL : *(PyObject **)((char *)first + list->link);
    return first;
}

static void close_list(char *owner, const struct free_list *list) {
    for (PyObject *entry; (entry = pop(owner, list));)
        list->release(entry);
    set_count(owner, list, list->closed);
}

static void close_all(char *owner) {
    for (const struct free_list *list = lists; list < lists_end; list++)
        close_list(owner, list);
}

void free_lists_close_again(void) {
    char *owner = is_closed ? owner_of_lists() : NULL;
    if (owner && *(int *)(owner + floats->count) != floats->closed)
        close_all(owner);
    else if (owner && !keys->closed)
        close_list(owner, keys);
}

/* ---- the wrapped destructors ---- */

HOT void destroy(PyObject *object, const struct wrapped_type *kind) {
    kind->original(object);
    char *owner = is_closed ? owner_of_lists() : NULL;
    if (!owner)
        return;
    close_list(owner, kind->list);
    if (kind == &wrapped[DICTS])
        close_list(owner, keys);
}

/* CPython's trashcan keeps deeply nested containers from overflowing the stack, but a destructor uses it only while it
 * is its type's own. */
HOT void destroy_container(PyObject *object, const struct wrapped_type *kind, python_destructor *wrapper) {
    if (*python_destructor_slot(python_type(object)) != wrapper)
        return destroy(object, kind);
    void *state = py.PyThreadState_Get();
    py.PyObject_GC_UnTrack(object);
    if (trashcan.begin(state, object))
        return;
    destroy(object, kind);
    trashcan.end(state);
}

static void destroy_list(PyObject *object) {
    destroy_container(object, &wrapped[LISTS], destroy_list);
}

static void destroy_dict(PyObject *object) {
    destroy_container(object, &wrapped[DICTS], destroy_dict);
}

#define WRAPPER(kind)                                                                                                  \
    static void destroy_##kind(PyObject *object) {                                                                     \
        destroy(object, &wrapped[kind]);                                                                               \
    }
WRAPPER(SLICES)
WRAPPER(CONTEXTS)
WRAPPER(YIELDED_VALUES)
WRAPPER(ASENDS)

/* Before 3.14 this list is private to _asyncio, so the destructor is replaced by one that has none. */
static void destroy_future_iterator(PyObject *object) {
    PyObject *type = python_type(object), *future = python_field(object, 0);
    py.PyObject_GC_UnTrack(object);
    ((python_destructor *)python_field(type, FREE_FIELD))(object);
    py.Py_DecRef(future);
    if (py.minor > 11) /* The type is on the heap. */
        py.Py_DecRef(type);
}

static const struct {
    const char *type;
    python_destructor *function;
} WRAPPERS[WRAPPED_TYPES] = {
    [SLICES] = {"PySlice_Type", destroy_SLICES},
    [LISTS] = {"PyList_Type", destroy_list},
    [DICTS] = {"PyDict_Type", destroy_dict},
    [CONTEXTS] = {"PyContext_Type", destroy_CONTEXTS},
    [YIELDED_VALUES] = {"_PyAsyncGenWrappedValue_Type", destroy_YIELDED_VALUES},
    [ASENDS] = {"_PyAsyncGenASend_Type", destroy_ASENDS},
    [FUTURE_ITERATORS] = {"_asyncio.FutureIter", destroy_future_iterator},
};

static void wrap_destructors(bool is_wanted) {
    for (size_t at = 0; at < WRAPPED_TYPES; at++) {
        python_destructor **slot = wrapped[at].type ? python_destructor_slot(wrapped[at].type) : NULL;
        if (slot && *slot == (is_wanted ? wrapped[at].original : WRAPPERS[at].function))
            *slot = is_wanted ? WRAPPERS[at].function : wrapped[at].original;
    }
}

/* ---- finding the lists ---- */

static void release_object(PyObject *object) {
    PyObject *type = python_type(object);
    ((python_destructor *)python_field(type, FREE_FIELD))(object);
    if (py.minor >= 14) /* The list kept the object's reference to its type. */
        py.Py_DecRef(type);
}

static struct free_list *add(const void *items, const int *count, int link, int closed, python_destructor *release) {
    char *owner = owner_of_lists();
    *lists_end = (struct free_list){(char *)items - owner, (char *)count - owner, link, closed, release};
    return lists_end++;
}

static int closed_count(int limit) {
    return py.minor >= 13 ? DISABLED : limit;
}

static struct free_list *add_array(PyObject **items, int *count) {
    return add(items, count, IS_ARRAY, closed_count(0), release_object);
}

static void wrap(size_t at, const struct free_list *list) {
    PyObject *type = list->closed ? NULL : dlsym(RTLD_DEFAULT, WRAPPERS[at].type);
    wrapped[at] = (struct wrapped_type){type, type ? *python_destructor_slot(type) : NULL, list};
}

static PyObject *make_float(void) {
    return py.Py_BuildValue("d", 0.0);
}

static PyObject *make_slice(void) {
    return py.PySlice_New(NULL, NULL, NULL);
}

static PyObject *make_method(void) {
    return py.PyMethod_New(py._Py_NoneStruct, py._Py_NoneStruct);
}

/* The main interpreter is a part of that variable. */
static uintptr_t end_of_runtime(void) {
    Dl_info object;
    const ElfW(Sym) *symbol = NULL;
    dladdr1(py._PyRuntime, &object, (void **)&symbol, RTLD_DL_SYMENT);
    return symbol ? (uintptr_t)py._PyRuntime + symbol->st_size : 0;
}

/* The head of a list is the word of its owner that points to an object only while that is free. NULL if none does. */
static PyObject **find_head(PyObject *(*make)(void)) {
    PyObject **word = (PyObject **)owner_of_lists(), *freed = make();
    uintptr_t end = python_layout.is_free_threaded ? (uintptr_t)word + THREAD_STATE_SIZE : end_of_runtime();
    py.Py_DecRef(freed);
    for (; freed && (uintptr_t)word < end; word++) {
        if (*word != freed)
            continue;
        PyObject *reused = make();
        bool is_head = reused == freed && *word != freed;
        py.Py_DecRef(reused);
        if (is_head)
            return word;
    }
    return NULL;
}

/* From 3.14 the lists are a row of one structure, from floats to methods. The few that hold no objects, but the
 * interpreter's scratch space, stay open. */
static bool find_row(void) {
    enum { KEYS_AT = 26, SCRATCH_AFTER_KEYS = 8, METHOD_LISTS = 3 };
    struct chain *first = (void *)find_head(make_float), *last = (void *)find_head(make_method);
    bool has_more = py.minor >= 15; /* Complex numbers and bytes writers. */
    if (!first || !last || last - first != KEYS_AT + SCRATCH_AFTER_KEYS + 1 + METHOD_LISTS + 2 * has_more)
        return false;
    struct chain *of_keys = first + KEYS_AT + has_more;
    floats = lists_end;
    for (struct chain *chain = first; chain <= last; chain++)
        if (chain == of_keys)
            keys = add(&chain->first, &chain->count, 0, DISABLED, (python_destructor *)py.PyMem_Free);
        else if (chain < of_keys + SCRATCH_AFTER_KEYS || chain > last - METHOD_LISTS)
            add(&chain->first, &chain->count, 0, DISABLED, release_object);
    return true;
}

/* The lists that follow the slice's in 3.11 and 3.12, and that lie around it in 3.13. */
struct lists_of_3_11 {
    PyObject *slice;
    struct tuple_chains tuples;
    struct array lists, dicts, keys, values, asends;
    struct chain contexts;
};

struct lists_of_3_12 {
    PyObject *slice;
    struct tuple_chains tuples;
    struct array lists;
    uint64_t versions[2];
    PyObject *dicts[ARRAY_SIZE], *keys[ARRAY_SIZE];
    int dict_count, key_count;
    void *watchers[8];
    struct array values, asends;
    struct chain contexts;
};

struct lists_of_3_13 {
    struct tuple_chains tuples;
    struct array lists, dicts, keys;
    PyObject *slice;
    struct chain contexts;
    struct array values, asends;
};

#define ADD_LISTS(layout, dict_items, dict_count, key_items, key_count)                                                \
    ({                                                                                                                 \
        layout *all = (layout *)((char *)slice - offsetof(layout, slice));                                             \
        for (size_t size = 0; size < TUPLE_SIZES; size++)                                                              \
            add(&all->tuples.first[size], &all->tuples.counts[size], py.header_size + WORD, closed_count(MOST_TUPLES), \
                release_object);                                                                                       \
        wrap(LISTS, add_array(all->lists.items, &all->lists.count));                                                   \
        wrap(DICTS, add_array(all->dict_items, &all->dict_count));                                                     \
        keys = add_array(all->key_items, &all->key_count);                                                             \
        wrap(YIELDED_VALUES, add_array(all->values.items, &all->values.count));                                        \
        wrap(ASENDS, add_array(all->asends.items, &all->asends.count));                                                \
        &all->contexts;                                                                                                \
    })

static bool find_each(void) {
    PyObject **slice = find_head(make_slice), **first_float = find_head(make_float);
    trashcan.begin = dlsym(RTLD_DEFAULT, "_PyTrash_begin");
    trashcan.end = dlsym(RTLD_DEFAULT, "_PyTrash_end");
    if (!slice || !first_float || (py.minor < 13 && !(trashcan.begin && trashcan.end)))
        return false;
    floats = add(first_float, &((struct float_chain *)(first_float - 1))->count, py.header_size - WORD,
                 closed_count(MOST_FLOATS), (python_destructor *)py.PyObject_Free);
    wrap(SLICES, add(slice, (int *)slice, IS_SINGLE, 0, release_object));
    struct chain *contexts =
        py.minor == 11   ? ADD_LISTS(struct lists_of_3_11, dicts.items, dicts.count, keys.items, keys.count)
        : py.minor == 12 ? ADD_LISTS(struct lists_of_3_12, dicts, dict_count, keys, key_count)
                         : ADD_LISTS(struct lists_of_3_13, dicts.items, dicts.count, keys.items, keys.count);
    keys->release = (python_destructor *)(py.minor < 13 ? py.PyObject_Free : py.PyMem_Free);
    wrap(CONTEXTS, add(&contexts->first, &contexts->count, py.header_size + 2 * WORD, closed_count(0), release_object));
    return find_head(py.PyContext_New) == &contexts->first;
}

static bool find(void) {
    static bool has_tried, is_found;
    if (!has_tried) {
        has_tried = true;
        is_found = py.minor >= 14 ? find_row() : find_each();
        dlerror();
    }
    return is_found;
}

/* ---- closing and reopening ---- */

static bool may_asyncio_be_open(void) {
    return is_closed && py.minor < 14 && !wrapped[FUTURE_ITERATORS].type;
}

void free_lists_close_asyncio(void) {
    struct wrapped_type *kind = &wrapped[FUTURE_ITERATORS];
    if (!may_asyncio_be_open() || !python_module("_asyncio"))
        return;
    PyObject *types = py.PyObject_CallMethod(py.PyBaseObject_Type, "__subclasses__", NULL);
    for (ssize_t at = types ? py.PyList_Size(types) : 0; at-- && !kind->type;) {
        PyObject *type = py.PyList_GetItem(types, at);
        if (!strcmp(python_type_name(type), WRAPPERS[FUTURE_ITERATORS].type)) {
            py.Py_IncRef(type);
            *kind = (struct wrapped_type){type, *python_destructor_slot(type), NULL};
            wrap_destructors(true);
        }
    }
    python_succeeded(types);
}

static bool is_pending;

static int close_asyncio_between_instructions(void *unused) {
    (void)unused;
    struct python_aside aside = python_step_aside();
    free_lists_close_asyncio();
    python_step_back(aside);
    is_pending = false;
    return 0;
}

void free_lists_close_asyncio_soon(void) {
    if (may_asyncio_be_open() && !is_pending)
        is_pending = !py.Py_AddPendingCall(close_asyncio_between_instructions, NULL);
}

bool free_lists_close(void) {
    if (is_closed || !find())
        return is_closed;
    is_closed = true;
    wrap_destructors(true);
    close_all(owner_of_lists());
    free_lists_close_asyncio();
    if (python_layout.is_free_threaded) {
        free_list_checks[0].closed = 1; /* The check never holds. */
    } else {
        free_list_checks[0] = (struct free_list_check){(int *)(py.main_interpreter + floats->count), floats->closed};
        free_list_checks[1] = (struct free_list_check){(int *)(py.main_interpreter + keys->count), keys->closed};
    }
    return true;
}

static void reopen(char *owner) {
    for (const struct free_list *list = lists; list < lists_end; list++)
        if (list->closed && *(int *)(owner + list->count) == list->closed &&
            (list->link == IS_ARRAY || !*(void **)(owner + list->items))) /* It may be open, and really full. */
            set_count(owner, list, 0);
}

/* 3.13 gives no way to keep the other threads' states from being freed meanwhile, so their lists stay closed. */
static void reopen_in_all_threads(void) {
    void (*stop)(void *) = dlsym(RTLD_DEFAULT, "_PyEval_StopTheWorld");
    void (*start)(void *) = dlsym(RTLD_DEFAULT, "_PyEval_StartTheWorld");
    dlerror();
    if (!stop || !start)
        return reopen(py.PyThreadState_Get());
    stop(py.main_interpreter);
    struct state_walk walk = {.steps_left = SIZE_MAX, .only_interpreter = (uintptr_t)py.main_interpreter};
    while (python_next_state(&python_layout, &walk))
        reopen((char *)walk.state);
    start(py.main_interpreter);
}

void free_lists_reopen(void) {
    if (!is_closed)
        return;
    is_closed = false;
    wrap_destructors(false);
    free_list_checks[0] = free_list_checks[1] = (struct free_list_check){&ZERO, 0};
    if (!python_layout.is_free_threaded)
        return reopen(py.main_interpreter);
    reopen_in_all_threads();
}
