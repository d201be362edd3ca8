/* The stack from which a system call is being made. */
#pragma once

#include "svc/count.h"

/* Fills in the call's frames, as far as they can be told. */
void callers_find(const struct saved_registers *saved, struct call_slot *call);
