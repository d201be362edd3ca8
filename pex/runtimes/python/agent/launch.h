/* Getting control in a Python that is just starting. */
#pragma once

#include "agent/core/agent.h"

/* Call before the interpreter is initialised. False in a program that is not a Python that we know. */
bool python_await_launch(void);
