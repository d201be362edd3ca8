/* This job's data area: a file that it maps, and the runner reads. All but `at_cell` and `cell_of` need the lock. */
#pragma once

#include "core/session.h"

SHARED struct area_header *area;
SHARED uint64_t area_number; /* In its file's name. */

/* How much of the session's storage may be in use for a request to be granted, in percent. Paths give way first, so
 * that there is always room to fold them. */
enum urgency { FOR_PATHS = 55, FOR_FOLDS = 70, FOR_PROCEDURES = 100 };

bool area_create(const char *runtime);
/* Lets go of the file. Its addresses stay valid, as zeros, for a thread that has not noticed yet. */
void area_drop(void);
bool area_is_mapped(void);
/* A guess, without the lock, at whether `area_take` would succeed. */
bool area_has_room(enum region_kind kind, size_t size, enum urgency urgency);
/* Zeroed bytes with storage behind them, or NULL. */
void *area_take(enum region_kind kind, size_t size, enum urgency urgency);

HOT void *at_cell(uint32_t cell) {
    return (char *)area + (size_t)cell * CELL_SIZE;
}

HOT uint32_t cell_of(const void *address) {
    return (size_t)((const char *)address - (const char *)area) / CELL_SIZE;
}
