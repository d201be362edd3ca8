/* Runs the program that it is given once for each way of waiting, beside threads that write and end. It fails if a wait
 * gives anything but what the kernel promises. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : exit(__LINE__))

static char **command;

static pid_t start(int delay_us) {
    pid_t child = fork();
    if (!child) {
        usleep(delay_us);
        execv(*command, command);
        _exit(1);
    }
    return child;
}

static void *write_soon(void *unused) {
    usleep(5000);
    CHECK(write(open("/dev/null", O_WRONLY), "thread", 6) == 6);
    return unused;
}

static void *run_one(void *unused) {
    int status = -1;
    pid_t child = start(20000);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return unused;
}

static void *wait_for_any(void *unused) {
    wait(NULL);
    return unused;
}

static void reap_all(int number) {
    int former = errno;
    while (number == SIGCHLD && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = former;
}

static void check_waits_that_take_no_ended_child(void) {
    int status;
    void *result;
    pthread_t thread;
    pid_t child = fork();
    while (!child)
        pause();
    siginfo_t about = {.si_pid = 1};
    CHECK(waitid(P_ALL, 0, &about, WEXITED | WNOHANG) == 0 && !about.si_pid);
    CHECK(waitpid(child, NULL, WEXITED) < 0 && errno == EINVAL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = reap_all}, NULL);
    ualarm(5000, 5000);
    CHECK(wait(NULL) < 0 && errno == EINTR);
    ualarm(0, 0);
    pthread_create(&thread, NULL, wait_for_any, NULL);
    CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    CHECK(!kill(child, SIGSTOP) && waitpid(0, &status, WUNTRACED) == child && WIFSTOPPED(status));
    CHECK(!kill(child, SIGTERM) && !kill(child, SIGCONT));
    CHECK(waitpid(-getpgrp(), &status, 0) == child && WTERMSIG(status) == SIGTERM);
    CHECK(wait(NULL) < 0 && errno == ECHILD);
}

int main(int count, char **arguments) {
    pthread_t threads[3];
    siginfo_t about;
    (void)count;
    command = arguments + 1;

    pthread_create(threads, NULL, write_soon, NULL);
    run_one(NULL);
    pthread_join(*threads, NULL);

    pid_t child = start(0);
    CHECK(waitid(P_PID, child, &about, WEXITED) == 0 && about.si_pid == child && about.si_code == CLD_EXITED);
    for (child = start(0); waitpid(child, NULL, WNOHANG) != child;)
        continue;
    check_waits_that_take_no_ended_child();

    /* A sleeping wait gets its child before the handler can. */
    signal(SIGCHLD, reap_all);
    child = start(100000);
    CHECK(waitpid(child, NULL, 0) == child);
}
