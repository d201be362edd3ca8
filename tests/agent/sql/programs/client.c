/* Runs statements through each of libpq's ways, and prints the microseconds that two of them took. Its argument says
 * how to connect. */
#include <stdio.h>
#include <time.h>

void *PQconnectdb(const char *), *PQexec(void *, const char *), *PQgetResult(void *),
    *PQexecParams(void *, const char *, int, void *, const char **, void *, void *, int),
    *PQprepare(void *, const char *, const char *, int, void *),
    *PQexecPrepared(void *, const char *, int, const char **, void *, void *, int);
int PQsendQuery(void *, const char *),
    PQsendQueryPrepared(void *, const char *, int, const char **, void *, void *, int),
    PQsendQueryParams(void *, const char *, int, void *, const char **, void *, void *, int),
    PQenterPipelineMode(void *), PQexitPipelineMode(void *), PQpipelineSync(void *), PQstatus(void *);

static void *server;
static const char *secret[] = {"hunter2"};

void waits(void) {
    PQexec(server, "select pg_sleep(0.02), 'hunter2'");
    PQexecParams(server, "select length($1)", 1, NULL, secret, NULL, NULL, 0);
}

void prepares(void) {
    PQprepare(server, "shout", "select upper($1)", 1, NULL);
    for (int round = 0; round < 3; round++)
        PQexecPrepared(server, "shout", 1, secret, NULL, NULL, 0);
}

void collects(void) {
    while (PQgetResult(server))
        continue;
}

void sends(void) {
    PQsendQuery(server, "select pg_sleep(0.03)");
    collects();
    PQsendQueryPrepared(server, "shout", 1, secret, NULL, NULL, 0);
    collects();
}

void pipelines(void) {
    PQenterPipelineMode(server);
    for (int round = 0; round < 40; round++)
        PQsendQueryParams(server, round % 2 ? "select 1 as odd" : "select 2 as even", 0, NULL, NULL, NULL, NULL, 0);
    PQpipelineSync(server);
    for (int round = 0; round <= 40; round++)
        collects();
    PQexitPipelineMode(server);
}

static void timed(void (*function)(void)) {
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    function();
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%ld\n", (ended.tv_sec - began.tv_sec) * 1000000 + (ended.tv_nsec - began.tv_nsec) / 1000);
}

int main(int count, char **arguments) {
    if (count < 2 || PQstatus(server = PQconnectdb(arguments[1])))
        return 1;
    timed(waits);
    prepares();
    timed(sends);
    pipelines();
}
