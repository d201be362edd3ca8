/* Telling a native program's own functions from those of its database library. */
#pragma once

#include "agent/sql/callers.h"

enum sql_caller_rank native_rank_sql_caller(enum procedure_kind kind, const struct procedure_names *names);
