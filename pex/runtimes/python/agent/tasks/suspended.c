/* Coroutines and greenlets that were suspended before the hooks went in. Only the garbage collector knows them all. */
#include "runtimes/python/agent/tasks/suspended.h"

#include <dlfcn.h>
#include <string.h>

#include "runtimes/python/agent/names.h"
#include "runtimes/python/agent/requests/earlier.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/tasks/coroutines.h"
#include "runtimes/python/agent/tasks/greenlets.h"

enum { LONGEST_CHAIN = 512 };

static int collect(PyObject *object, void *list) {
    if (python_is_coroutine(object) || python_is_greenlet(object))
        py.PyList_Append(list, object);
    return true;
}

/* In 3.11 a new object is the last of the youngest generation. The heads of the other generations follow its head. */
static void collect_in_3_11(PyObject *list) {
    static const size_t HEADS[] = {0, 3, 6, 10};
    struct link {
        struct link *next, *previous;
    } *youngest = ((struct link *)list)[-1].next;
    for (size_t i = 0; i < COUNT_OF(HEADS); i++) {
        struct link *head = (struct link *)((void **)youngest + HEADS[i]);
        for (struct link *link = head->next; link != head; link = link->next)
            collect((PyObject *)(link + 1), list);
    }
}

static PyObject *find_all(void) {
    void (*visit)(int (*)(PyObject *, void *), void *) =
        py.minor > 11 ? dlsym(RTLD_DEFAULT, "PyUnstable_GC_VisitObjects") : NULL;
    PyObject *list = py.Py_BuildValue("[]");
    if (list && visit)
        visit(collect, list);
    else if (list && py.minor == 11)
        collect_in_3_11(list);
    return list;
}

/* What a suspended object delegates to, or NULL. The reference is borrowed: the object holds one. */
static PyObject *delegate_of(PyObject *object) {
    static const char *const WRAPPERS[] = {"coroutine_wrapper", "async_generator_asend", "async_generator_athrow",
                                           "anext_awaitable"};
    const PyObject *type = python_type(object);
    for (size_t i = 0; i < COUNT_OF(WRAPPERS); i++)
        if (!strcmp(python_type_name(type), WRAPPERS[i]))
            return python_field(object, 0);
    const char *attribute = type == py.PyCoro_Type       ? "cr_await"
                            : type == py.PyAsyncGen_Type ? "ag_await"
                            : type == py.PyGen_Type      ? "gi_yieldfrom"
                                                         : NULL;
    PyObject *delegate = attribute ? python_attribute(object, attribute) : NULL;
    py.Py_DecRef(delegate);
    return delegate == py._Py_NoneStruct ? NULL : delegate;
}

static bool awaits(PyObject *object) {
    return (python_is_coroutine(object) || python_type(object) == py.PyAsyncGen_Type) && delegate_of(object);
}

/* An entry in the table tells that a coroutine is no task's first. */
static void mark_awaited(PyObject *coroutine) {
    PyObject *inner = delegate_of(coroutine);
    while (inner && !python_is_coroutine(inner))
        inner = delegate_of(inner);
    if (inner && !task_find(python_frame_of_coroutine(inner)))
        task_add(python_frame_of_coroutine(inner));
}

static void adopt_task(struct thread *thread, PyObject *object) {
    static LARGE struct step chain[LONGEST_CHAIN];
    size_t length = 0;
    for (struct python_frame frame; object && length < LONGEST_CHAIN; object = delegate_of(object)) {
        const void *key = python_frame_of_coroutine(object);
        if (awaits(object) && python_read_frame(&python_layout, (uintptr_t)key, &frame))
            chain[length++] =
                (struct step){.key = key,
                              .identity = (const void *)frame.code,
                              .procedure = names_of_code(thread, (PyObject *)frame.code, (PyObject *)frame.globals)};
    }
    struct earlier_request request = {0};
    uint64_t context = 0;
    for (const struct step *step = chain; step < chain + length; step++)
        earlier_examine(&request, step->key, (PyObject *)step->identity);
    for (struct step *step = chain; step < chain + length; step++)
        if (step->key == request.frame)
            context = earlier_resume(thread, &request, step, step == chain ? NULL : step[-1].identity);
    coroutines_adopt(thread, chain, length, context);
    earlier_free(&request);
}

static void adopt_greenlet(struct thread *thread, PyObject *greenlet) {
    PyObject *frame = python_greenlet_attribute(greenlet, "gr_frame");
    PyObject *parent = python_greenlet_attribute(greenlet, "parent");
    if (frame && python_type(frame) == py.PyFrame_Type) {
        if (parent != py._Py_NoneStruct && !python_is_hub(greenlet))
            greenlets_link_to_root(thread);
        stacks_adopt_from(thread, (uintptr_t)python_field(frame, 1));
        greenlets_suspend(thread, greenlet);
    }
    py.Py_DecRef(frame);
    py.Py_DecRef(parent);
}

void suspended_adopt(struct thread *thread) {
    PyObject *all = find_all();
    ssize_t count = all ? py.PyList_Size(all) : 0;
    for (ssize_t i = 0; i < count; i++)
        if (awaits(py.PyList_GetItem(all, i)))
            mark_awaited(py.PyList_GetItem(all, i));
    for (ssize_t i = 0; i < count; i++) {
        PyObject *object = py.PyList_GetItem(all, i);
        if (python_is_greenlet(object))
            adopt_greenlet(thread, object);
        else if (awaits(object) && !task_find(python_frame_of_coroutine(object)))
            adopt_task(thread, object);
    }
    py.PyErr_Clear();
    py.Py_DecRef(all);
}
