/* Telling what an SQL statement is from its first word. */
#pragma once

/* SQL_NO_WRITE changes no data, though SQLite may not call it read-only. */
enum sql_verb { SQL_OTHER, SQL_COMMIT, SQL_RELEASE, SQL_WRITE, SQL_NO_WRITE };

/* `text` may be NULL. */
enum sql_verb sql_verb(const char *text);
