/* Deciding when to survey the job's mappings, and keeping the survey that found it largest in the ledger's header. All
 * of this needs the lock of resident.c. */
#pragma once

#include "agent/heap/resident/resident.h"

/* Takes the first survey. In a program that has just begun, no memory is the program's own yet. */
void books_open(bool is_new_program);
void books_forked(void);
/* Surveys, if the job has grown and there is time for it. `site` gets the lazily freed pages that are in use again. */
void books_review(enum review_cause cause, struct fault_counts counts, uint32_t site);
/* The site may be about to make many pages resident, or is 0. This alone needs no lock. */
void books_note_filling(uint32_t site);
void books_publish(void);
/* A range has turned out not to be mapped. */
void books_suspect_change(void);
