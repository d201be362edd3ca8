/* The text under which a statement is counted. It has no literal, parameter or comment, and is the same for executions
 * that differ only in those. */
#pragma once

#include "agent/sql/tokens.h"

enum { STATEMENT_SIZE = 4000 };

/* Returns the length, without the NUL. Text that is too long, or that cannot be read safely, ends in an ellipsis. */
size_t sql_normalize(const char *text, enum sql_dialect dialect, char normal[static STATEMENT_SIZE]);
/* Whether the text begins as an SQL statement does. */
bool sql_is_statement(const char *text);
