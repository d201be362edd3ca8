/* Entering a session in a process that is already running. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "libc/divert.h"
#include "process.h"
#include "python/stacks.h"
#include "stats/stats.h"

enum { START_UP_PATIENCE_MS = 5000 };

/* A session whose site was deleted can never be stopped, and must not hold the job for ever. */
static bool is_in_session(void) {
    char path[SITE_PATH_SIZE + 64];
    session_path(path, "control");
    return session_is_open() && KERNEL(access, path, F_OK) == 0;
}

static bool python_is_ready(void) {
    if (!python_load_api())
        return false;
    for (int waited = 0; !py.Py_IsInitialized() && waited < START_UP_PATIENCE_MS; waited++)
        kernel_sleep_ms(1);
    return py.Py_IsInitialized();
}

static enum attach_outcome join(const char *site, bool is_python) {
    if (is_in_session())
        return strcmp(site, session.site) ? ATTACH_BUSY : ATTACH_DONE;
    if (is_python)
        python_stop(); /* An idle job has not noticed yet that its last session ended. */
    if (!process_join(site))
        return ATTACH_NO_SITE;
    if (is_python)
        python_start();
    return ATTACH_DONE;
}

/* Runs on a thread of its own, which can wait as long as it must for the GIL. */
EXPORTED enum attach_outcome pex_attach(const char *site) {
    if (is_in_session())
        return join(site, false);
    divert_start();
    if (!python_is_ready())
        return join(site, false);
    int gil = py.PyGILState_Ensure();
    enum attach_outcome outcome = join(site, true);
    py.PyGILState_Release(gil);
    return outcome;
}

/* For pex.collect, which calls it and the next with the GIL held. The block's own frame becomes the thread's root. */
EXPORTED enum attach_outcome pex_begin_block(const char *site) {
    enum attach_outcome outcome = pex_attach(site);
    if (outcome == ATTACH_DONE && area_is_mapped())
        stacks_start_block();
    return outcome;
}

EXPORTED void pex_end_block(void) {
    python_close();
}
