/* POSIX aio as glibc had it before 2.34: in librt, on a thread that calls the C library like any other code. With
 * -DPROGRAM it is a program that queues one write of 100 bytes. */
#include <aio.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#ifdef PROGRAM
int main(void) {
    static char block[100];
    return aio_write(&(struct aiocb){.aio_fildes = creat("queued", 0600), .aio_buf = block, .aio_nbytes = 100});
}
#else
static void *carry_out(void *argument) {
    const struct aiocb *task = argument;
    return pwrite(task->aio_fildes, (void *)task->aio_buf, task->aio_nbytes, task->aio_offset) < 0 ? argument : NULL;
}

int aio_write(struct aiocb *task) {
    pthread_t thread;
    void *failed;
    return pthread_create(&thread, NULL, carry_out, task) || pthread_join(thread, &failed) || failed ? -1 : 0;
}
#endif
