/* Asking the kernel which of the job's pages are resident. All of this needs the lock of resident.c. */
#pragma once

#include "agent/core/agent.h"

enum { MOST_PAGES_ASKED = 4096 };

/* Sets the lowest bit of a byte for each resident page. False if the pages are not all mapped. */
bool residency_read(uintptr_t start, size_t pages, uint8_t *flags);
/* Whether that opens a file, so that a series of calls is best made within `with_descriptors`. */
bool residency_needs_descriptors(void);
/* The same flags, but 0 where a private page has only been read: the kernel then lends its one page of zeros. */
void residency_read_written(uintptr_t start, size_t pages, uint8_t *flags);
int64_t resident_bytes_between(uintptr_t start, uintptr_t end);
/* Call this after a series of the calls above. */
void residency_close(void);
