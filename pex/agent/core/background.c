/* Starting a thread of the agent's own. */
#include "core/background.h"

#include <linux/prctl.h>
#include <pthread.h>
#include <signal.h>

#include "core/kernel.h"

bool background_start(void *(*work)(void *), void *argument) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, work, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void background_name_thread(void) {
    KERNEL(prctl, PR_SET_NAME, "pex agent");
}
