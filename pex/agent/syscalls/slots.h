/* The file `calls`, in which all the jobs of a site count. No lock is taken: any of them may be killed at any time. */
#pragma once

#include "abi/syscall_slots.h"
#include "agent/core/session.h"
#include "agent/core/view.h"

SHARED struct calls_header *calls;
SHARED struct view slots_view;

bool slots_open(void);
/* Zeroed private memory that lasts as long as the slots are mapped, or NULL. */
void *slots_table(size_t size);
void slots_unmap(void);
/* The first of so many zeroed slots in a row, or 0 if there is no room. */
uint32_t slots_take(size_t count);
/* Names an object. Returns its slot, or 0. */
uint32_t slots_name(struct mapping_slot mapping, const char *path);

HOT void *slot_at(uint32_t slot) {
    return __atomic_load_n(&slots_view.current.base, __ATOMIC_ACQUIRE) + (size_t)slot * CALL_SLOT_SIZE;
}

HOT void slot_publish(void *slot, enum slot_kind kind) {
    __atomic_store_n((uint32_t *)slot, kind, __ATOMIC_RELEASE);
}
