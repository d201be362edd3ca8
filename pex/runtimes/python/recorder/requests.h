/* Naming the WSGI or ASGI call that a stack is inside, by the arguments of its outermost frame. */
#pragma once

#include "runtimes/python/recorder/stack.h"

/* WSGI_CALL or ASGI_CALL if the code's parameters have the usual names, and then the index of the one that tells of the
 * request. Else ORDINARY_CODE. */
enum code_role request_role(struct interpreter *interpreter, uint64_t code, uint8_t *argument);

/* For a visitor, since a short request is over before its copy is read. The frame is of the latest application. */
void request_copy(const struct interpreter *interpreter, uint64_t frame, struct copied_request *copy);

/* Sets `request` in the step of the application's call, if the stack has one. */
void requests_name(struct interpreter *interpreter, struct python_stack *stack);
