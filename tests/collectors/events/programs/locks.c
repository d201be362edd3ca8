/* Every sort of lock: free, held by another thread, given up on and cancelled. It is killed in a deadlock. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static const struct timespec PAST = {1, 0}, INVALID = {0, -1};
static volatile pid_t sleeper;

static void say(int result) {
    printf("%d:%d ", result, errno);
    errno = EDOM;
}

static void uncontended(void) {
    say(pthread_mutex_lock(&mutex));
    say(pthread_mutex_unlock(&mutex));
    say(pthread_mutex_trylock(&mutex));
    say(pthread_mutex_trylock(&mutex));
    say(pthread_mutex_unlock(&mutex));
    say(pthread_mutex_timedlock(&mutex, &PAST));
    say(pthread_mutex_unlock(&mutex));
    say(pthread_rwlock_rdlock(&rwlock));
    say(pthread_rwlock_trywrlock(&rwlock));
    say(pthread_rwlock_unlock(&rwlock));
    say(sem_post(&semaphore));
    say(sem_timedwait(&semaphore, &INVALID));
    say(sem_wait(&semaphore));
    say(sem_trywait(&semaphore));
}

static void gives_up(void) {
    pthread_mutex_lock(&mutex);
    say(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &PAST));
    say(pthread_cond_timedwait(&condition, &mutex, &PAST));
    pthread_mutex_unlock(&mutex);
    say(sem_timedwait(&semaphore, &PAST));
    say(pthread_rwlock_timedwrlock(&rwlock, &INVALID));
}

static void *wants_mutex(void *unused) {
    sleeper = gettid();
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *wants_rwlock(void *unused) {
    sleeper = gettid();
    pthread_rwlock_wrlock(&rwlock);
    return unused;
}

static void *wants_condition(void *unused) {
    pthread_mutex_lock(&other);
    sleeper = gettid();
    pthread_cond_wait(&condition, &other);
    return unused;
}

static void *wants_semaphore(void *unused) {
    sleeper = gettid();
    sem_wait(&semaphore);
    return unused;
}

static void *is_cancelled_first(void *unused) {
    pthread_cancel(pthread_self());
    sem_wait(&semaphore);
    return unused;
}

/* Returns once the new thread has been asleep for 20 ms. */
static pthread_t block(void *(*work)(void *)) {
    pthread_t thread;
    char path[64], state[64] = "";
    sleeper = 0;
    pthread_create(&thread, NULL, work, NULL);
    while (!strstr(state, ") S ")) {
        usleep(1000);
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", sleeper);
        int fd = open(path, O_RDONLY);
        read(fd, state, sizeof state - 1);
        close(fd);
    }
    usleep(20000);
    return thread;
}

static void join(pthread_t thread) {
    void *result;
    pthread_join(thread, &result);
    printf("%d ", result == PTHREAD_CANCELED);
}

int main(void) {
    sem_init(&semaphore, 0, 0);
    errno = EDOM;
    uncontended();
    gives_up();

    pthread_mutex_lock(&mutex);
    pthread_t thread = block(wants_mutex);
    pthread_mutex_unlock(&mutex);
    join(thread);

    pthread_rwlock_rdlock(&rwlock);
    thread = block(wants_rwlock);
    pthread_rwlock_unlock(&rwlock);
    join(thread);

    thread = block(wants_condition);
    pthread_cond_signal(&condition);
    join(thread);

    thread = block(wants_semaphore);
    pthread_cancel(thread);
    join(thread);

    sem_post(&semaphore);
    pthread_create(&thread, NULL, is_cancelled_first, NULL);
    join(thread);

    printf("\n%p %p %p %p\n", &mutex, &rwlock, &condition, &semaphore);
    fflush(stdout);
    pthread_mutex_lock(&mutex);
    block(wants_mutex);
    raise(SIGKILL);
}
