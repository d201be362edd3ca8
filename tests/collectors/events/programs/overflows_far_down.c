/* A thread takes a name, and overflows its stack far below the depth at which call paths are folded. */
#include <pthread.h>
#include <sys/prctl.h>

int descend(int depth) {
    volatile char frame[300];
    frame[0] = depth;
    return descend(depth + 1) + frame[0];
}

static void *work(void *uses_prctl) {
    uses_prctl ? prctl(PR_SET_NAME, "victim") : pthread_setname_np(pthread_self(), "victim");
    return (void *)(long)descend(0);
}

int main(int count, char **words) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, words[1]);
    pthread_join(thread, NULL);
}
