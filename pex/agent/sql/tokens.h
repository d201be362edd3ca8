/* Splitting SQL into tokens, so that no part of a literal or a comment is ever taken for anything else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum sql_dialect { ANY_DIALECT, SQLITE_DIALECT, POSTGRESQL_DIALECT, MYSQL_DIALECT };

enum token_kind {
    TOKEN_END,
    /* What follows can be read in more than one way, or in none. There are no more tokens. */
    TOKEN_DOUBT,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_NAME_OR_STRING, /* Text in double quotes, where the dialect lets that be either. */
    TOKEN_LITERAL,
    TOKEN_PARAMETER,
    TOKEN_SYMBOL,
};

struct token {
    enum token_kind kind;
    bool follows_space; /* Or a comment. */
    const char *text;
    size_t size;
};

/* What a backslash does in an ordinary string. PostgreSQL and MySQL each have a setting for it. */
enum backslash { BACKSLASH_UNKNOWN, BACKSLASH_IS_PLAIN, BACKSLASH_ESCAPES };

/* A copy can look ahead. */
struct lexer {
    const char *next;
    enum sql_dialect dialect;
    enum backslash backslash;
};

struct token lexer_next(struct lexer *lexer);
