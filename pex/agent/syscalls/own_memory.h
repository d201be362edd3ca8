/* Reading the job's own memory at addresses that may be wrong. These fail where a load would crash. */
#pragma once

#include <sys/types.h>

#include "agent/core/per_thread.h"

/* The calling thread's id, which has to be set before any read. */
SHARED PER_THREAD pid_t own_memory_reader;

bool own_memory_read(uint64_t address, void *to, size_t size);
/* 0 if the word cannot be read. */
uint64_t own_memory_word(uint64_t address);
/* A structure may be shorter than `size`, and lie at the end of its mapping. What is not there reads as 0. */
bool own_memory_structure(uint64_t address, volatile uint64_t *words, size_t size);
