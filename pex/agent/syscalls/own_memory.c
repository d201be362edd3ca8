/* Reading the job's own memory. The kernel copies it if another thread could unmap it meanwhile. */
#include "agent/syscalls/own_memory.h"

#include <sys/uio.h>

#include "agent/core/kernel.h"
#include "arch/cpu.h"

PER_THREAD pid_t own_memory_reader;

bool own_memory_read(uint64_t address, void *to, size_t size) {
    if (!&__libc_single_threaded || !__libc_single_threaded) {
        struct iovec here = {to, size}, there = {(void *)address, size};
        return KERNEL(process_vm_readv, *per_thread_peek(own_memory_reader), &here, 1, &there, 1) == (long)size;
    }
    for (size_t at = 0; at < size; at += PAGE - (address + at) % PAGE)
        if (!kernel_can_read_page(address + at))
            return false;
    cpu_copy(to, (const void *)address, size);
    return true;
}
