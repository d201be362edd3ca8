/* Finding the procedure that a statement is put down to: the program's own, above its ORM and its driver. */
#pragma once

#include "agent/calls/procedure.h"
#include "agent/calls/thread.h"

/* How well a procedure serves as a caller. */
enum sql_caller_rank { NO_CALLER, DATABASE_CALLER, LIBRARY_CALLER, OWN_CALLER };

/* During a visit: the innermost procedure of the best rank within the request, or NULL if the stack is empty. */
struct procedure *sql_caller(const struct thread *thread);
