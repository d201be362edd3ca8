/* Reading a job's memory while it runs. Only the cache lines that are wanted are read, and each once for a sample.
 * The job has to fetch back every line that was read before it can write there again. */
#pragma once

#include "recorder/core/base.h"

/* A look is one copy of each page that is wanted. A page that has another number than its look is out of date. */
struct memory {
    int file;
    struct look {
        uint64_t number;
        struct page {
            uint64_t address, look;
            uint64_t lines; /* One bit for each cache line that has been read. */
            char bytes[PAGE];
        } pages[64];
    } main_look, side_look, *look;
};

/* Makes this the page cache of the calling thread. In a thread with none, `memory_read` fails. */
void memory_use(struct memory *memory);
/* Starts a fresh look, through a descriptor of /proc/PID/mem or -1. */
void memory_look_at(int descriptor);
/* Starts a fresh look at the same job, and keeps the pages of the first for `memory_look_back`. */
void memory_look_aside(void);
/* Goes on with the latest look aside, or starts a fresh one if there has been none since `memory_look_at`. */
void memory_resume_aside(void);
void memory_look_back(void);
/* Copies the whole page around the address at once, as suits a stack. */
void memory_expect_page(uint64_t address);
bool memory_read(uint64_t address, void *buffer, size_t size);

/* 0 if the number cannot be read. */
static inline uint64_t memory_number(uint64_t address, size_t size) {
    uint64_t number = 0;
    return memory_read(address, &number, size) ? number : 0;
}

static inline uint64_t memory_word(uint64_t address) {
    return memory_number(address, sizeof(uint64_t));
}
