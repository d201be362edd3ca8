/* The site's table of procedures, which all its jobs map and add to without a lock. */
#pragma once

#include "abi/area.h"
#include "agent/calls/procedure.h"

/* Opening, closing and unmapping need the agent's lock. A forked child goes on with its parent's table. */
void name_table_open(void);
void name_table_close(void);
void name_table_unmap(void);

/* The procedure's number, the same in every job, or OTHER_PROCEDURE if there is no room for its name. Needs the lock.
 */
uint32_t name_table_intern(const struct procedure *procedure);

/* Has the procedure with this number count as another, in all the site's jobs. Unless it `is_final`, an earlier alias
 * stays. Needs the lock. */
void name_table_alias(uint32_t procedure, uint32_t alias, bool is_final);

/* The `enum procedure_kind` of the procedure with this number, or 0 if it has no name record. */
uint32_t name_table_kind(uint32_t procedure);

/* Adds to the totals of the procedure with this number. */
void name_table_add(uint32_t procedure, const struct procedure_totals *totals);
