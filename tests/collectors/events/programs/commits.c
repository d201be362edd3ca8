/* Each function commits once to a new SQLite database, but for `never`. */
#include <stdio.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void

int sqlite3_open(const char *, void **), sqlite3_exec(void *, const char *, void *, void *, char **);
int sqlite3_prepare_v2(void *, const char *, int, void **, const char **);
int sqlite3_step(void *), sqlite3_finalize(void *);

static void *database;

#define EXEC(sql) printf("%d\n", sqlite3_exec(database, sql, NULL, NULL, NULL))
#define FIRST_STEP(sql)                                                                                                \
    do {                                                                                                               \
        void *statement;                                                                                               \
        sqlite3_prepare_v2(database, sql, -1, &statement, NULL);                                                       \
        printf("%d\n", sqlite3_step(statement));                                                                       \
        printf("%d\n", sqlite3_finalize(statement));                                                                   \
    } while (0)

STEP creates(void) {
    EXEC("create table t(a unique)");
}

STEP in_a_script(void) {
    EXEC("begin immediate; insert into t values (1); insert into t values (2); commit; select * from t");
}

STEP by_step(void) {
    EXEC("begin; insert into t values (3)");
    FIRST_STEP(" /* at last */ -- now\n END transaction");
}

STEP releases(void) {
    EXEC("savepoint a; savepoint b; insert into t values (4); release b; release a");
}

STEP returning(void) {
    FIRST_STEP("insert into t values (5), (6) returning a");
}

STEP vacuums(void) {
    EXEC("vacuum");
}

STEP never(void) {
    EXEC("select * from t; begin; insert into t values (7); rollback");
    EXEC("insert into t values (1)");
    EXEC("commit");
    FIRST_STEP("explain insert into t values (8)");
    EXEC("explain insert into t values (8)");
    EXEC("pragma journal_mode");
    FIRST_STEP("nonsense");
}

int main(void) {
    unlink("ledger.db");
    sqlite3_open("ledger.db", &database);
    creates();
    in_a_script();
    by_step();
    releases();
    returning();
    vacuums();
    never();
}
