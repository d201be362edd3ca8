/* A library that prints its callers, as a crash handler or a heap profiler would. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <unwind.h>

int unw_backtrace(void **addresses, int size) __attribute__((weak));

static void show(void *address) {
    Dl_info place;
    if (dladdr(address, &place))
        printf("%s+%tx\n", place.dli_fname, (char *)address - (char *)place.dli_fbase);
}

static _Unwind_Reason_Code show_frame(struct _Unwind_Context *frame, void *unused) {
    show((void *)_Unwind_GetIP(frame));
    return _URC_NO_REASON;
}

void show_callers(void) {
    void *addresses[32];
    for (int i = 0, count = (unw_backtrace ? unw_backtrace(addresses, 32) : backtrace(addresses, 32)); i < count; i++)
        show(addresses[i]);
    _Unwind_Backtrace(show_frame, NULL);
    fflush(stdout);
}
