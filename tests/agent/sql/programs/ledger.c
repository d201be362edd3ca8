/* Runs statements through SQLite's C API, and prints the microseconds that fetching took. With an argument it runs that
 * many different statements, and is then killed in the middle of one. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int sqlite3_open(const char *, void **), sqlite3_exec(void *, const char *, void *, void *, void *),
    sqlite3_prepare_v2(void *, const char *, int, void **, void *), sqlite3_step(void *), sqlite3_reset(void *),
    sqlite3_finalize(void *), sqlite3_bind_text(void *, int, const char *, int, void *), sqlite3_close(void *),
    sqlite3_create_function(void *, const char *, int, int, void *, void *, void *, void *);

enum { ROW = 100, UTF8 = 1 };

static void *database, *statement;

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void nap(void) {
    usleep(10000);
}

static void die(void) {
    raise(SIGKILL);
}

void create(void) {
    sqlite3_exec(database, "create table t (name); insert into t values ('hunter2'), (2), (3)", NULL, NULL, NULL);
}

void look_up(void) {
    sqlite3_prepare_v2(database, "select * from t where name = ?", -1, &statement, NULL);
    for (int round = 0; round < 25; round++) {
        sqlite3_bind_text(statement, 1, "hunter2", -1, NULL);
        sqlite3_step(statement);
        sqlite3_reset(statement);
    }
    sqlite3_finalize(statement);
}

void fetch_slowly(void) {
    long spent = 0, began = now_us();
    sqlite3_prepare_v2(database, "select nap() from t", -1, &statement, NULL);
    while (sqlite3_step(statement) == ROW) {
        spent += now_us() - began;
        usleep(30000);
        began = now_us();
    }
    printf("%ld\n", spent + now_us() - began);
    sqlite3_finalize(statement);
}

void run_many(int count) {
    char text[64];
    for (int number = 0; number < count; number++) {
        snprintf(text, sizeof text, "select 1 as name%d", number);
        sqlite3_exec(database, text, NULL, NULL, NULL);
    }
    sqlite3_exec(database, "select die()", NULL, NULL, NULL);
}

int main(int count, char **arguments) {
    unlink("ledger.db");
    sqlite3_open("ledger.db", &database);
    create();
    sqlite3_close(database);
    sqlite3_open("ledger.db", &database); /* The library has to read the schema again. */
    sqlite3_create_function(database, "nap", 0, UTF8, NULL, nap, NULL, NULL);
    sqlite3_create_function(database, "die", 0, UTF8, NULL, die, NULL, NULL);
    look_up();
    count > 1 ? run_many(atoi(arguments[1])) : fetch_slowly();
}
