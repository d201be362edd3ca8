/* Giving threads their accounts, and opening and closing the files that those are kept in. */
#include "agent/heap/accounts.h"

#include "agent/core/journal.h"
#include "agent/core/own_stack.h"
#include "agent/heap/cost.h"
#include "agent/heap/growth.h"
#include "agent/heap/peak.h"
#include "agent/heap/sampling.h"
#include "agent/heap/sites.h"

/* A server may start a thread for each request. After this many, a new thread carries on an ended one's account. */
enum { THREADS_KEPT_APART = 128, MOST_TRIES_FOR_ENDED = 16 };

uint32_t heap_generation = 1;
LARGE struct account *account_pages[ACCOUNT_PAGES];
PER_THREAD struct own_account own_account;

static unsigned account_count;
static enum { NO_FILE_YET, HAS_FILE, HAS_FAILED } state;

static struct account *numbered(unsigned number) {
    return account_pages[number / ACCOUNTS_IN_PAGE] + number % ACCOUNTS_IN_PAGE;
}

static bool open_files(void) {
    if (state == NO_FILE_YET) {
        state = ledger_file_create() ? HAS_FILE : HAS_FAILED;
        if (state == HAS_FILE) {
            growth_start();
            peak_join();
        } else {
            journal_note("has no figures for its heap: it could not make their storage.");
        }
    }
    return state == HAS_FILE;
}

static struct account *of_ended_thread(void) {
    static unsigned hand;
    for (int tries = 0; account_count > THREADS_KEPT_APART && tries < MOST_TRIES_FOR_ENDED; tries++) {
        struct account *account = numbered(THREADS_KEPT_APART + hand++ % (account_count - THREADS_KEPT_APART));
        if (KERNEL(tgkill, session.pid, account->tid, 0) == -ESRCH)
            return account;
    }
    return NULL;
}

static struct account *new_account(pid_t tid) {
    struct account **page = &account_pages[account_count / ACCOUNTS_IN_PAGE];
    if (account_count > UINT16_MAX || (!*page && !(*page = kernel_pages(PAGE))))
        return NULL;
    struct account *account = numbered(account_count);
    sites_unmap_index(account);
    *account = (struct account){.generation = heap_generation, .number = account_count};
    if (!sites_make_root(account, tid))
        return NULL;
    account_count++;
    return account;
}

static void open_for(void *argument) {
    struct own_account *own = argument;
    if (!ledger_take(&ledger_file_lock))
        return;
    /* A vfork child books as the thread that made it. */
    pid_t tid = KERNEL(getpid) == session.pid ? KERNEL(gettid) : this_thread->tid ?: session.pid;
    struct account *account = session_is_open() && open_files() ? of_ended_thread() ?: new_account(tid) : NULL;
    if (account)
        account->tid = tid;
    *own = (struct own_account){account, heap_generation, account && !heap_sample_bytes ? heap_generation : 0};
    ledger_give(&ledger_file_lock);
}

struct account *account_open(void) {
    struct own_account *own = per_thread(own_account);
    ledger_note_slow_work();
    own_stack_run(open_for, own);
    return own->generation == heap_generation ? own->account : NULL;
}

static void close_ledger(void) {
    view_close(&ledger_view);
    account_count = 0;
    state = NO_FILE_YET;
}

void accounts_close(void) {
    __atomic_add_fetch(&heap_generation, 1, __ATOMIC_SEQ_CST);
    for (unsigned number = 0; number < account_count; number++)
        if (ledger_take(&numbered(number)->lock))
            ledger_give(&numbered(number)->lock);
    if (ledger_take(&ledger_file_lock)) {
        peak_close();
        close_ledger();
        ledger_give(&ledger_file_lock);
    }
}

void accounts_forked(void) {
    heap_generation++;
    ledger_file_lock = 0;
    peak_forked();
    close_ledger();
}

void accounts_unmap(void) {
    for (struct account **page = account_pages; page < account_pages + ACCOUNT_PAGES && *page; page++) {
        for (int at = 0; at < ACCOUNTS_IN_PAGE; at++)
            sites_unmap_index(*page + at);
        KERNEL(munmap, *page, PAGE);
        *page = NULL;
    }
    view_unmap(&ledger_view);
    peak_unmap();
}
