/* Naming a lock by its symbol, or by where it was made. */
#pragma once

#include "agent/events/locks/records.h"

enum { LOCK_TEXT_SIZE = sizeof((struct pending *)0)->object };

/* Gives the record its name: `symbol`, which may be empty, and where the lock was made. */
void lock_name_set(struct lock_record *record, const char *symbol);
/* The object of an event: the sort of lock, and its name. A lock that has no name yet is looked for among the symbols
 * of the job's files. `is_idle` says that the thread waits for news, and not for its turn. */
void lock_describe(char text[static LOCK_TEXT_SIZE], const char *sort, const void *address, bool is_idle);

/* The parts of a procedure's text. */
enum name_part { MODULE_NAME = 1, PROCEDURE_NAME, FILE_NAME };
const char *procedure_part(const struct procedure *procedure, enum name_part part);
