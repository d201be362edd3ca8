/* Walking the calling thread's native stack by `.eh_frame`, so that code needs no frame pointers.
 *
 * It is safe inside malloc and in a signal handler: it allocates nothing, checks what it reads, keeps errno and the
 * vector registers, and since glibc 2.35 takes no lock. The rule for each address is worked out once. */
#pragma once

#include "agent/core/agent.h"
#include "arch/cpu.h"

struct unwind_frame {
    uintptr_t address; /* In a caller, a byte of the call. A hook's return stub is seen through. */
    uintptr_t sp, fp;
};

enum unwind_outcome { UNWOUND, UNWIND_OUTERMOST, UNWIND_FAILED };

/* The frame of the function that calls this. It is good until that function returns. */
HOT struct unwind_frame unwind_here(void) {
    struct unwind_frame frame;
    cpu_own_frame(&frame.address, &frame.sp, &frame.fp);
    return frame;
}

/* Turns a frame into its caller's. Unless the answer is UNWOUND, the frame is left as it was. A caller may be on
 * another stack, so wrong rules could lead in a circle: bound the number of steps. */
enum unwind_outcome unwind_step(struct unwind_frame *frame);
/* An object has been unloaded, and another may take its addresses. */
void unwind_forget(void);
/* Gives the memory of the rules back. No other thread may be inside the agent. */
void unwind_unmap(void);
