/* Reaches SQLite, and with an argument libpq, through dlsym alone. It opens and closes each library twice. */
#include <dlfcn.h>
#include <stddef.h>

#define CALL(result, name, ...) ((result(*)(void *, ...))dlsym(library, #name))(__VA_ARGS__)

static void with_sqlite(void *library) {
    void *database;
    CALL(int, sqlite3_open, ":memory:", &database);
    for (int turn = 0; turn < 3; turn++)
        CALL(int, sqlite3_exec, database, "select 'hunter2'", NULL, NULL, NULL);
    CALL(int, sqlite3_close, database);
}

static void with_libpq(void *library, char *address) {
    void *connection = CALL(void *, PQconnectdb, address);
    for (int turn = 0; turn < 3; turn++)
        CALL(void, PQclear, CALL(void *, PQexec, connection, "select 'hunter2'"));
    CALL(void, PQfinish, connection);
}

int main(int count, char **words) {
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(count > 1 ? "libpq.so.5" : "libsqlite3.so.0", RTLD_NOW);
        count > 1 ? with_libpq(library, words[1]) : with_sqlite(library);
        dlclose(library);
    }
}
