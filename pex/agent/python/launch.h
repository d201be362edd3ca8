/* Getting control in a Python that is just starting. */
#pragma once

/* Call before the interpreter is initialised. Does nothing in a program that is not Python. */
void python_await_launch(void);
