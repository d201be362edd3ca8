/* Reading the job's own memory. The kernel copies it if another thread could unmap it meanwhile. */
#include "agent/syscalls/own_memory.h"

#include <sys/uio.h>

#include "agent/core/kernel.h"
#include "arch/cpu.h"

enum { WORD = 8 };

extern const char __libc_single_threaded __attribute__((weak, visibility("default")));

PER_THREAD pid_t own_memory_reader;

/* Returns how much was there. */
static size_t read_some(uint64_t address, void *to, size_t size) {
    if (!&__libc_single_threaded || !__libc_single_threaded) {
        struct iovec here = {to, size}, there = {(void *)address, size};
        return clamp(KERNEL(process_vm_readv, *per_thread_peek(own_memory_reader), &here, 1, &there, 1), 0, size);
    }
    size_t got = 0;
    while (got < size && kernel_can_read_page(address + got))
        got += PAGE - (address + got) % PAGE;
    got = got < size ? got : size;
    cpu_copy(to, (const void *)address, got);
    return got;
}

bool own_memory_read(uint64_t address, void *to, size_t size) {
    return read_some(address, to, size) == size;
}

uint64_t own_memory_word(uint64_t address) {
    uint64_t word = 0;
    return own_memory_read(address, &word, sizeof word) ? word : 0;
}

bool own_memory_structure(uint64_t address, volatile uint64_t *words, size_t size) {
    size_t got = address % WORD ? 0 : read_some(address, (void *)words, size);
    for (size_t at = got / WORD; at < size / WORD; at++)
        words[at] = 0;
    return got;
}
