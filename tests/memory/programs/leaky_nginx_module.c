// An nginx module that, for each request, allocates from the pool that lasts as long as the worker.
#include <sys/types.h>

typedef ssize_t receiver(void *connection, unsigned char *buffer, size_t size);

// The first members of nginx's own structures.
extern struct cycle { void *configuration, *pool; } * ngx_cycle;
extern struct io { receiver *receive; } ngx_os_io;
void *ngx_palloc(void *pool, size_t size);

void *ngx_modules[1];
char *ngx_module_names[1];
static receiver *receive;

static ssize_t remember(void *connection, unsigned char *buffer, size_t size) {
    ssize_t received = receive(connection, buffer, size);
    if (received > 0)
        ngx_palloc(ngx_cycle->pool, 20000); // planted
    return received;
}

__attribute__((constructor)) static void install(void) {
    receive = ngx_os_io.receive;
    ngx_os_io.receive = remember;
}
