/* Deciding when to survey the job's mappings, and keeping the survey that found it largest in the ledger's header. All
 * of this needs the lock of resident.c. */
#pragma once

#include "agent/heap/resident/resident.h"

/* Takes the first survey. In a program that has just begun, no memory is the program's own yet. */
void books_open(bool is_new_program);
void books_forked(void);
/* Surveys, if the job has grown and there is time for it. `site` gets the lazily freed pages that are in use again. */
void books_review(enum review_cause cause, struct fault_counts counts, uint32_t site);
/* The site may be about to make many pages resident, or is 0. This needs no lock. */
void books_note_filling(uint32_t site);
/* These bracket the review before memory is given back, and need no lock. The first has the size of a block that has
 * been freed, but whose mapping is still there. */
void books_note_leaving(int64_t bytes);
void books_note_release(void);
/* Whether the heap has grown since the last survey, which takes no new pages if its blocks are reused or not touched.
 * This needs no lock. */
bool books_lack_peak(void);
void books_publish(void);
/* A range has turned out not to be mapped. */
void books_suspect_change(void);
