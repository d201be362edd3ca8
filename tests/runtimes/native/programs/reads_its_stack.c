/* Prints its callers, as found by backtrace, by the unwinder and from its own return address. */
#include <dlfcn.h>
#include <execinfo.h>
#include <unwind.h>

#include "counted.h"

LEAF(later)

COUNTED void show(void *address) {
    Dl_info place;
    if (dladdr(address, &place))
        printf("%s+%tx\n", place.dli_fname, (char *)address - (char *)place.dli_fbase);
}

static _Unwind_Reason_Code show_frame(struct _Unwind_Context *frame, void *unused) {
    show((void *)_Unwind_GetIP(frame));
    return _URC_NO_REASON;
}

COUNTED void show_caller(void) {
    show(__builtin_return_address(0));
    STAY();
}

COUNTED void *caller(void) {
    touched = 1;
    return __builtin_return_address(0);
}

COUNTED void *caller_by_jumping(void) {
    touched = 1;
    return caller();
}

COUNTED void inner(void) {
    void *addresses[32];
    for (int size = 2; size <= 32; size *= 16)
        for (int i = 0, count = backtrace(addresses, size); i < count; i++)
            show(addresses[i]);
    _Unwind_Backtrace(show_frame, NULL);
    show_caller();
    show(caller());
    show(caller_by_jumping());
    STAY();
}

COUNTED void outer(void) {
    inner();
    STAY();
}

int main(void) {
    outer();
    later();
    return 0;
}
