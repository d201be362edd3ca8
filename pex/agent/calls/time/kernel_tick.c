/* Finding the coarse clock among the data that the kernel shares with the vDSO. Its place there differs between
 * kernels, so it is known by its value. */
#include "agent/calls/time/kernel_tick.h"

#include <sys/auxv.h>
#include <time.h>

#include "agent/core/kernel.h"

/* The data lies in one of the pages just below the vDSO's code. A tick during a search spoils it. */
enum { PAGES_BELOW = 8, SEARCHES = 3 };

static const volatile uint32_t not_found = UINT32_MAX;
const volatile uint32_t *kernel_tick = &not_found;
static uintptr_t vdso;

void kernel_tick_prepare(void) {
    vdso = getauxval(AT_SYSINFO_EHDR);
}

void kernel_tick_forget(void) {
    kernel_tick = &not_found;
}

static bool search(void) {
    for (uintptr_t page = vdso - PAGE; page >= vdso - PAGES_BELOW * PAGE; page -= PAGE) {
        struct timespec now = {0};
        if (!kernel_can_read_page(page) || KERNEL(clock_gettime, CLOCK_REALTIME_COARSE, &now))
            continue;
        const volatile struct timespec *time = (void *)page;
        for (; (uintptr_t)(time + 1) <= page + PAGE; time = (void *)((uintptr_t)time + sizeof(long)))
            if (time->tv_sec == now.tv_sec && time->tv_nsec == now.tv_nsec) {
                kernel_tick = (const volatile uint32_t *)&time->tv_nsec;
                return true;
            }
    }
    return false;
}

bool kernel_tick_find(void) {
    static int searches;
    while (kernel_tick == &not_found && vdso && searches < SEARCHES && !search())
        searches++;
    return kernel_tick != &not_found;
}
