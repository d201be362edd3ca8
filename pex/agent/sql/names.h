/* The procedures that stand for SQL statements. All of it is for use during a visit, and none of it gives NULL. */
#pragma once

#include "agent/calls/procedure.h"
#include "agent/sql/tokens.h"

/* Past a job's share of names, the answer is `other_procedure`. */
struct procedure *sql_statement(const char *text, enum sql_dialect dialect);
/* For a name that is no SQL, and that tells of text which could not be had. */
struct procedure *sql_stand_in(const char *name);
