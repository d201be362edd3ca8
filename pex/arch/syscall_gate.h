/* The stubs that lead from the C library's system call instructions to `svc_count`, and back with every register kept.
 */
#pragma once

#include "arch/code.h"

enum { SVC_STUBS = 1024 };

struct svc_stub {
    uint8_t code[56]; /* The displaced instructions, and then the way to the gate. */
    uint64_t resume;
};

SHARED struct svc_stub svc_stubs[SVC_STUBS];

/* Writes the stub, and patches the point to lead there. `bias` is its object's load address. Both have to be writable.
 */
void svc_write_stub(const struct syscall_point *point, uintptr_t bias, struct svc_stub *stub);
bool svc_leads_to_stub(const struct syscall_point *point, const uint8_t *code);
