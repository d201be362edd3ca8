/* A library that holds its lock across a fork, as allocators and loggers do. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t fork_began;
static pthread_t forker;

static void before_fork(void) {
    sem_post(&fork_began);
    pthread_mutex_lock(&mutex);
}

static void after_fork(void) {
    pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void loaded(void) {
    sem_init(&fork_began, 0, 0);
    pthread_atfork(before_fork, after_fork, after_fork);
}

static void *fork_and_wait(void *status) {
    pid_t child = fork();
    if (!child)
        _exit(7);
    waitpid(child, status, 0);
    return NULL;
}

static int status;

void hold_up_a_fork(void) {
    pthread_mutex_lock(&mutex);
    pthread_create(&forker, NULL, fork_and_wait, &status);
    sem_wait(&fork_began);
}

int let_it_fork(void) {
    pthread_mutex_unlock(&mutex);
    pthread_join(forker, NULL);
    return WEXITSTATUS(status);
}
