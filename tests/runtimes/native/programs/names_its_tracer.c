/* Opens a library while it has a second thread, and tells whether the process that then traces it is its parent.
 * That thread waits in vfork, where a tracer has to wait for it, and the child looks. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "counted.h"

static volatile int is_looking, is_open, tracer;

static int status_field(int tid, const char *name) {
    static char text[4096];
    snprintf(text, sizeof text, "/proc/%d/status", tid);
    int file = open(text, O_RDONLY);
    text[read(file, text, sizeof text - 1)] = 0;
    close(file);
    return atoi(strstr(text, name) + strlen(name));
}

static void *look(void *unused) {
    int tid = gettid(), tracing = 0;
    if (!vfork()) {
        for (is_looking = 1; !is_open && !(tracing = status_field(tid, "TracerPid:"));)
            usleep(1000);
        tracer = tracing ? status_field(tracing, "Tgid:") : 0;
        _exit(0);
    }
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, look, NULL);
    while (!is_looking)
        usleep(1000);
    ((void (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin_work"))();
    is_open = 1;
    pthread_join(thread, NULL);
    tell(tracer == getppid());
}
