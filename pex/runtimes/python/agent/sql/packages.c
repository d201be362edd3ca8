/* What is known of Python's database packages, by their names. */
#include "runtimes/python/agent/sql/packages.h"

#include <string.h>

#include "agent/sql/visit.h"

enum { METHODS = 128 };

#define PACKAGE(name, dialect_, ...)                                                                                   \
    { .module = name, .dialect = dialect_##_DIALECT, .kind = __VA_ARGS__ }
#define ABOVE(name) PACKAGE(name, ANY, ABOVE_DRIVER)

static struct database_package packages[] = {
    PACKAGE("sqlite3", SQLITE, DRIVER, "in_transaction", false),
    PACKAGE("pysqlite3", SQLITE, DRIVER, "in_transaction", false),
    PACKAGE("apsw", SQLITE, DRIVER),
    PACKAGE("psycopg2", POSTGRESQL, DRIVER, "status", 1),
    PACKAGE("psycopg", POSTGRESQL, ASYNC_DRIVER, "_autocommit", true),
    PACKAGE("asyncpg", POSTGRESQL, ASYNC_DRIVER),
    PACKAGE("pg8000", POSTGRESQL, DRIVER),
    PACKAGE("pymysql", MYSQL, DRIVER),
    PACKAGE("MySQLdb", MYSQL, DRIVER),
    PACKAGE("mariadb", MYSQL, DRIVER),
    PACKAGE("mysql.connector", MYSQL, ASYNC_DRIVER),
    PACKAGE("aiomysql", MYSQL, ASYNC_DRIVER),
    PACKAGE("oracledb", ANY, ASYNC_DRIVER),
    ABOVE("django.db"),
    ABOVE("sqlalchemy"),
    ABOVE("sqlmodel"),
    ABOVE("flask_sqlalchemy"),
    ABOVE("peewee"),
    ABOVE("playhouse"),
    ABOVE("pony"),
    ABOVE("tortoise"),
    ABOVE("databases"),
    ABOVE("aiosqlite"),
    ABOVE("aiopg"),
    ABOVE("psycopg_pool"),
    ABOVE("psycopg_binary"),
    ABOVE("psycopg_c"),
    ABOVE("pandas.io.sql"),
    PACKAGE(NULL, ANY, DRIVER),
};

struct database_package *database_package_of(const char *module) {
    struct database_package *package = packages;
    for (size_t size; package->module; package++)
        if (!strncmp(module, package->module, size = strlen(package->module)) && (!module[size] || module[size] == '.'))
            break;
    return package;
}

static uint64_t methods[METHODS + SQL_PLACES];

static bool is_method(const char *name) {
    return sql_find_place(methods, METHODS, sql_hash(0, name)) >= 0;
}

void database_note_method(const char *qualified_name) {
    if (!is_method(qualified_name))
        sql_take_place(methods, METHODS, sql_hash(0, qualified_name));
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* Installed packages, the standard library, generated code, and the script that starts an installed program. */
static bool is_installed(const char *file) {
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") || strstr(file, "/lib/python3") ||
           strstr(file, "/lib64/python3") || *file == '<' || (strstr(file, "bin/") && !strchr(basename(file), '.'));
}

enum sql_caller_rank python_rank_sql_caller(enum procedure_kind kind, const struct procedure_names *names) {
    const char *name = names->procedure;
    if (kind == NATIVE_PROCEDURE && strstr(names->program, ".cpython-")) /* An extension module that `pgm` names. */
        return DATABASE_CALLER;
    if (kind != PYTHON_PROCEDURE)
        return NO_CALLER;
    /* A comprehension is a part of the function around it. */
    if (database_package_of(names->module)->module || !strcmp(names->module, "contextlib") || is_method(name) ||
        ends_with(name, "comp>") || ends_with(name, "<genexpr>"))
        return DATABASE_CALLER;
    return is_installed(names->file) && (*names->file != '<' || strcmp(names->module, "__main__")) ? LIBRARY_CALLER
                                                                                                   : OWN_CALLER;
}
