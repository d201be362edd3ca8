/* Accounts. Each thread that allocates has one, with a tree of sites of its own, so threads do not contend. */
#pragma once

#include "agent/heap/file.h"

struct account {
    /* Guards its sites' figures and the fields up to `root`. Another thread takes it to free one of its blocks. */
    ledger_lock lock;
    uint32_t generation;
    uint32_t tick;          /* The kernel's, at its latest booking. */
    uint32_t exact_left;    /* See peak.h. */
    int64_t drift;          /* How far its live bytes have moved from what the peak file has of them. */
    int64_t tolerance;      /* How far that may be. */
    int64_t published;      /* What that file has. */
    int64_t raised_peak_to; /* The latest peak that was its doing. */
    uint64_t now;           /* The time at which it met `tick`. */
    /* The rest is its own thread's. */
    uint32_t root, fold;
    uint32_t *index; /* A hash table of its sites' rows. */
    uint32_t index_mask, site_count;
    uint16_t number;
    bool is_path_important; /* The sites that are being looked up may take the last of the storage. */
    pid_t tid;
} __attribute__((aligned(128)));

enum { ACCOUNTS_IN_PAGE = PAGE / sizeof(struct account), ACCOUNT_PAGES = (UINT16_MAX + 1) / ACCOUNTS_IN_PAGE };

/* Changes with each session and fork. Sites of another generation mean nothing. Never 0. */
SHARED uint32_t heap_generation;
SHARED struct account *account_pages[ACCOUNT_PAGES];
SHARED PER_THREAD struct own_account {
    struct account *account;
    uint32_t generation;
    uint32_t quick_generation; /* The same, if it has an account and every block is booked. */
} own_account;

/* NULL if there is none. */
HOT struct account *account_of(const struct heap_site *site) {
    struct account *page = account_pages[site->account / ACCOUNTS_IN_PAGE];
    return page ? page + site->account % ACCOUNTS_IN_PAGE : NULL;
}

struct account *account_open(void);

/* The calling thread's, or NULL if it can have none. The job's first account makes the ledger. */
HOT struct account *account_claim(void) {
    const struct own_account *own = per_thread_peek(own_account);
    return likely(own->generation == heap_generation) ? own->account : account_open();
}

/* Begins a generation, and lets go of the files once no thread is changing a site. */
void accounts_close(void);
/* As `accounts_close`, in a forked child. */
void accounts_forked(void);
/* Gives back the memory of all accounts. No thread may be in a booking. */
void accounts_unmap(void);
