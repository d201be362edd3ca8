/* The tokens of SQLite's, PostgreSQL's and MySQL's SQL. Each `skip_` function returns the end of what it is given the
 * start of, or NULL if that is in doubt. */
#include "agent/sql/tokens.h"

#include <string.h>

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static char lower(char letter) {
    return letter | ('a' - 'A');
}

static bool is_letter(char letter) {
    return (lower(letter) >= 'a' && lower(letter) <= 'z') || letter == '_' || letter & 0x80;
}

static bool is_in_word(char letter) {
    return is_letter(letter) || is_digit(letter) || letter == '$';
}

static bool is_space(char letter) {
    return letter && (unsigned char)letter <= ' ';
}

static const char *skip_word(const char *at) {
    while (is_in_word(*at))
        at++;
    return at;
}

static bool has_quote(const char *at, const char *end) {
    while (at < end && !strchr("'\"`$", *at))
        at++;
    return at < end;
}

/* The dialects differ on what begins and ends such a comment. */
static const char *skip_line_comment(const char *at, enum sql_dialect dialect) {
    const char *end = at + strcspn(at, dialect == POSTGRESQL_DIALECT ? "\r\n" : "\n");
    bool is_sure = *at == '-' && is_space(at[2]) && at + strcspn(at, "\r\n") + 1 >= end;
    return dialect == ANY_DIALECT && !is_sure && (*at == '#' || has_quote(at, end)) ? NULL : end;
}

/* Only PostgreSQL's comments nest, and MySQL runs the SQL in one that begins with an exclamation mark. */
static const char *skip_block_comment(const char *start, enum sql_dialect dialect) {
    const char *at = start + 2;
    for (size_t depth = 1; depth; at++) {
        if (!*at)
            return at;
        bool opens = at[0] == '/' && at[1] == '*';
        if (opens && dialect == ANY_DIALECT)
            return NULL;
        if (opens && dialect == POSTGRESQL_DIALECT)
            depth++, at++;
        else if (at[0] == '*' && at[1] == '/')
            depth--, at++;
    }
    bool may_run = (dialect == MYSQL_DIALECT || dialect == ANY_DIALECT) && start[2 + (start[2] == 'M')] == '!';
    return may_run && has_quote(start, at) ? NULL : at;
}

static const char *skip_space(const char *at, enum sql_dialect dialect) {
    while (at)
        if (is_space(*at))
            at++;
        else if (at[0] == '-' && at[1] == '-' && (dialect != MYSQL_DIALECT || is_space(at[2])))
            at = skip_line_comment(at, dialect);
        else if (*at == '#' && (dialect == MYSQL_DIALECT || dialect == ANY_DIALECT))
            at = skip_line_comment(at, dialect);
        else if (at[0] == '/' && at[1] == '*')
            at = skip_block_comment(at, dialect);
        else
            break;
    return at;
}

/* Takes the dialect's usual setting, if the other would make nonsense of the text from this string on. */
static enum backslash settle_backslash(struct lexer *lexer, const char *string) {
    bool escapes = lexer->dialect == MYSQL_DIALECT;
    struct lexer other = {string, lexer->dialect, escapes ? BACKSLASH_IS_PLAIN : BACKSLASH_ESCAPES};
    enum token_kind kind = lexer->dialect == ANY_DIALECT ? TOKEN_END : TOKEN_WORD;
    while (kind > TOKEN_DOUBT)
        kind = lexer_next(&other).kind;
    if (kind == TOKEN_DOUBT)
        lexer->backslash = escapes ? BACKSLASH_ESCAPES : BACKSLASH_IS_PLAIN;
    return lexer->backslash;
}

static const char *skip_quoted(struct lexer *lexer, const char *start, enum backslash backslash) {
    for (const char *at = start + 1; (at = strchr(at, *start)); at++) {
        const char *run = at;
        while (backslash != BACKSLASH_IS_PLAIN && run[-1] == '\\')
            run--;
        /* In Shift JIS and GBK, a character's second byte can look like a backslash. */
        if (run != at && run[-1] & 0x80)
            return NULL;
        if ((at - run) % 2 && !backslash && !(backslash = settle_backslash(lexer, start)))
            return NULL;
        if ((at - run) % 2 && backslash == BACKSLASH_ESCAPES)
            continue;
        if (*++at != *start)
            return at;
    }
    return NULL;
}

/* A word just after a string is the sign of a quote that nobody escaped, as in 'O'Brien'. */
static const char *skip_string(struct lexer *lexer, const char *start, enum backslash backslash) {
    bool may_be_tripled = lexer->dialect == ANY_DIALECT && start[1] == *start && start[2] == *start;
    const char *end = may_be_tripled ? NULL : skip_quoted(lexer, start, backslash);
    return end && !is_in_word(*end) ? end : NULL;
}

/* PostgreSQL goes on with a string, in the same style, if a new line begins with another. */
static const char *skip_escape_string(struct lexer *lexer, const char *start) {
    for (;;) {
        const char *end = skip_string(lexer, start, BACKSLASH_ESCAPES);
        if (!(start = skip_space(end, lexer->dialect)) || *start != '\'')
            return end;
    }
}

static const char *skip_number(const char *at) {
    for (at++;
         is_in_word(*at) || *at == '.' || (lower(at[-1]) == 'e' && (*at == '+' || *at == '-') && is_digit(at[1]));)
        at++;
    return at;
}

/* The size of the `$tag$` that opens a string, or 0. */
static size_t dollar_quote_size(const char *start, enum sql_dialect dialect) {
    const char *at = start + 1;
    while (is_letter(*at) || (is_digit(*at) && at > start + 1))
        at++;
    return *at == '$' && (dialect == POSTGRESQL_DIALECT || dialect == ANY_DIALECT) ? at + 1 - start : 0;
}

static const char *skip_dollar_string(const char *start, size_t quote_size) {
    const char *at = start + quote_size;
    while ((at = strchr(at, '$')) && strncmp(at, start, quote_size))
        at++;
    return at ? at + quote_size : NULL;
}

/* The DB-API's `%s` and `%(name)s`. It returns `start` for anything else. */
static const char *skip_format(const char *start) {
    const char *at = start + 1;
    if (*at == '(' && *(at = skip_word(at + 1)) != ')')
        return start;
    at += start[1] == '(';
    return *at && strchr("sbt", *at) && !is_in_word(at[1]) ? at + 1 : start;
}

/* A word, or a string with a prefix such as X, E or _utf8. */
static const char *skip_word_or_string(struct lexer *lexer, const char *start, enum token_kind *kind) {
    const char *end = skip_word(start);
    *kind = TOKEN_WORD;
    if (*end != '\'' || (end - start > 2 && *start != '_'))
        return end;
    *kind = TOKEN_LITERAL;
    if (lexer->dialect == ANY_DIALECT && lower(end[-1]) == 'q') /* Oracle's, which ends as it likes. */
        return NULL;
    if (lexer->dialect == POSTGRESQL_DIALECT && end == start + 1 && lower(*start) == 'e')
        return skip_escape_string(lexer, end);
    return skip_string(lexer, end, lexer->backslash);
}

static const char *skip_token(struct lexer *lexer, const char *at, enum token_kind *kind) {
    enum sql_dialect dialect = lexer->dialect;
    const char *end;
    size_t size;
    if (is_letter(*at))
        return skip_word_or_string(lexer, at, kind);
    *kind = TOKEN_LITERAL;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return skip_number(at);
    if (*at == '\'')
        return skip_string(lexer, at, lexer->backslash);
    if (*at == '$' && (size = dollar_quote_size(at, dialect)))
        return skip_dollar_string(at, size);
    *kind = TOKEN_NAME_OR_STRING;
    if (*at == '"' && dialect != POSTGRESQL_DIALECT)
        return skip_string(lexer, at, lexer->backslash);
    *kind = TOKEN_QUOTED_NAME;
    if (*at == '"' || (*at == '`' && dialect != POSTGRESQL_DIALECT))
        return skip_quoted(lexer, at, BACKSLASH_IS_PLAIN);
    if (*at == '[' && dialect == SQLITE_DIALECT)
        return (end = strchr(at, ']')) ? end + 1 : NULL;
    if (*at == '[' && dialect == ANY_DIALECT && has_quote(at, at + strcspn(at, "[]")))
        return NULL;
    *kind = TOKEN_PARAMETER;
    bool has_name =
        *at == '$' || (*at == ':' && dialect != POSTGRESQL_DIALECT) || (*at == '@' && dialect == SQLITE_DIALECT);
    if (has_name && is_in_word(at[1]))
        return skip_word(at + 1);
    if (*at == '?')
        return at + 1 + strspn(at + 1, "0123456789");
    if (*at == '%' && (end = skip_format(at)) != at)
        return end;
    *kind = TOKEN_SYMBOL;
    return at + 1 + ((*at == ':' || *at == '%') && at[1] == *at);
}

struct token lexer_next(struct lexer *lexer) {
    if (lexer->dialect == SQLITE_DIALECT)
        lexer->backslash = BACKSLASH_IS_PLAIN;
    const char *start = skip_space(lexer->next, lexer->dialect);
    struct token token = {TOKEN_END, start != lexer->next, start, 0};
    lexer->next = start && *start ? skip_token(lexer, start, &token.kind) : start;
    if (!lexer->next)
        return (struct token){TOKEN_DOUBT, token.follows_space, "", 0};
    token.size = *start == '%' && token.kind == TOKEN_SYMBOL ? 1 : lexer->next - start;
    return token;
}
