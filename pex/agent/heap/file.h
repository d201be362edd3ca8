/* This job's ledger file, which it maps and the runner reads. */
#pragma once

#include "abi/heap.h"
#include "agent/core/storage.h"
#include "agent/core/view.h"
#include "agent/heap/lock.h"

SHARED struct view ledger_view;
/* Guards the making of the file, its rows and the accounts, and the points of growth. */
SHARED ledger_lock ledger_file_lock;

HOT struct ledger_header *ledger_header(void) {
    return (struct ledger_header *)ledger_view.current.base;
}

HOT struct heap_site *ledger_row(uint32_t number) {
    return (struct heap_site *)ledger_view.current.base + number;
}

/* These two need the lock. The second returns the first of that many zeroed rows, or 0. */
bool ledger_file_create(void);
uint32_t ledger_file_take(unsigned rows, enum urgency urgency);
