/* Reading a job's memory while it runs. Each page is read once for a sample, which keeps the reading short. */
#pragma once

#include "recorder/core/base.h"

/* A look is one copy of each page that is wanted. A page that has another number than its look is out of date. */
struct memory {
    int file;
    struct look {
        uint64_t number;
        struct page {
            uint64_t address, look;
            size_t from, to; /* The part that has been read. */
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
/* Says that no more than these bytes are likely to be wanted of their page, which saves copying the rest. */
void memory_expect(uint64_t address, size_t size);
bool memory_read(uint64_t address, void *buffer, size_t size);

/* 0 if the number cannot be read. */
static inline uint64_t memory_number(uint64_t address, size_t size) {
    uint64_t number = 0;
    return memory_read(address, &number, size) ? number : 0;
}

static inline uint64_t memory_word(uint64_t address) {
    return memory_number(address, sizeof(uint64_t));
}
