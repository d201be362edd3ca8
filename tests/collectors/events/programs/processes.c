/* Makes processes in every way, and a thread; loads a library; handles signals, also amid a flood of calls. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static char *const TRUE[] = {"/bin/true", NULL};
static volatile int alarms;

static void on_alarm(int number) {
    alarms += number == SIGALRM;
}

static void on_user(int number, siginfo_t *about, void *context) {
    printf("%d %d %d\n", number, about->si_code, context != NULL);
}

APART static void *in_thread(void *unused) {
    return unused;
}

APART static void forks(void) {
    if (!fork())
        _exit(7);
    wait(NULL);
}

APART static void vforks(void) {
    if (!vfork())
        execv(TRUE[0], TRUE);
    wait(NULL);
}

APART static void spawns(void) {
    posix_spawn(NULL, TRUE[0], NULL, NULL, TRUE, environ);
    wait(NULL);
}

APART static void starts_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

APART static void loads(void) {
    for (int i = 0; i < 2; i++)
        dlclose(dlopen("libresolv.so.2", RTLD_NOW));
}

APART static void raises(void) {
    struct sigaction action = {.sa_sigaction = on_user, .sa_flags = SA_SIGINFO | SA_RESETHAND}, former;
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR1, NULL, &former);
    raise(SIGUSR1);
    printf("%d %d\n", former.sa_sigaction == on_user, signal(SIGUSR1, SIG_IGN) == SIG_DFL);
}

APART static int spins(void) {
    return alarms;
}

/* One alarm at a time, so that their number is known. */
APART static void is_interrupted(void) {
    signal(SIGALRM, on_alarm);
    for (int sent = 0; sent < 200; sent++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20}}, NULL);
        while (spins() == sent)
            continue;
    }
    printf("%d\n", signal(SIGALRM, SIG_DFL) == on_alarm);
}

int main(void) {
    forks();
    vforks();
    spawns();
    starts_thread();
    loads();
    raises();
    is_interrupted();
    return 3;
}
