/* This job's data area: a file that it maps, and the runner reads. All but `at_cell` and `cell_of` need the lock. */
#pragma once

#include "abi/area.h"
#include "agent/core/storage.h"
#include "agent/core/view.h"

SHARED struct area_header *area;
SHARED struct view area_view;
SHARED uint64_t area_number; /* The number in the name of the area's file. */

/* Where no file can be made, the area is a private page with no room in it, and the job's calls count as lost. */
bool area_create(const char *runtime);

/* Lets go of the file. Its addresses stay valid, as zeros, for a thread that has not noticed yet. */
void area_drop(void);
/* Gives the addresses back too, when no thread can be using them. */
void area_unmap(void);
bool area_is_mapped(void);

/* Counts CPU time of the agent's that no thread's record has. It needs no lock. */
void area_count_own_cpu(int64_t ns);

/* A guess, without the lock, at whether `area_take` would succeed. */
bool area_has_room(enum urgency urgency);

/* A zeroed chunk with storage behind it, or NULL. */
void *area_take(enum chunk_kind kind, enum urgency urgency);
/* Whether the next chunk will follow the last one directly, in the same page. */
bool area_next_is_adjacent(void);

HOT void *at_cell(uint32_t cell) {
    return (char *)area + (size_t)cell * CELL_SIZE;
}

HOT uint32_t cell_of(const void *address) {
    return view_offset(&area_view, address) / CELL_SIZE;
}
