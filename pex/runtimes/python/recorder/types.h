/* Telling what kind of object lies at an address, by the name of its type or of a base of that. */
#pragma once

#include "runtimes/python/recorder/interpreter.h"

enum object_kind {
    OTHER_OBJECT = 1,
    NONE_OBJECT,
    GENERATOR_OBJECT, /* Also a coroutine or an async generator. */
    STEPPER_OBJECT,   /* It drives the generator or stepper in its first word, as the awaitable of `async for` does. */
    TASK_OBJECT,
    FUTURE_OBJECT,
    GREENLET_OBJECT,
    HUB_OBJECT, /* The greenlet that runs gevent's loop. */
    FRAME_OBJECT,
    BUILTIN_OBJECT,
    FUNCTION_OBJECT,
    METHOD_OBJECT,
    PARTIAL_OBJECT,
    CELL_OBJECT,
    TUPLE_OBJECT,
    SET_OBJECT,
    DICT_OBJECT,
    INSTANCE_OBJECT, /* Of any other class whose attributes `python_instance_attribute` can read. */
};

enum object_kind kind_of(struct interpreter *interpreter, uint64_t object);

/* The word with that index after an object's head. 0 for no object. */
uint64_t member_of(const struct interpreter *interpreter, uint64_t object, size_t index);

/* 0 beyond the end, or if the object is no tuple. */
uint64_t tuple_item(struct interpreter *interpreter, uint64_t tuple, size_t index);

/* 0 unless the object is an INSTANCE_OBJECT that has it. */
uint64_t attribute_of(struct interpreter *interpreter, uint64_t object, const char *name);

/* The first of an instance's `__slots__` that holds an object of the kind, or 0. */
uint64_t slot_of_kind(struct interpreter *interpreter, uint64_t object, enum object_kind kind);

/* Adds the set's members to the list. */
void set_list(struct interpreter *interpreter, uint64_t set, struct task_list *list);
