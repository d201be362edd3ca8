/* Runs one statement for each line that it reads. */
#include <stdio.h>

int sqlite3_open(const char *, void **), sqlite3_exec(void *, const char *, void *, void *, void *);

int main(void) {
    void *database;
    sqlite3_open(":memory:", &database);
    setbuf(stdout, NULL);
    fputs("stuck\n", stdout);
    while (getchar() != EOF)
        fputs(sqlite3_exec(database, "select 1", NULL, NULL, NULL) ? "failed\n" : "done\n", stdout);
}
