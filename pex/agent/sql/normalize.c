/* Writing a statement's tokens out again, with `?` for each value, and one item for each list of like items. */
#include "agent/sql/normalize.h"

#include <string.h>

enum {
    LEVELS = 16,
    LONGEST_KEYWORD = 10,
    /* Past this length the rest of a list of columns is left out, to keep room for the tables and the conditions. */
    LONGEST_SELECTION = 1500,
};

#define ELLIPSIS "\xE2\x80\xA6"

/* What a keyword tells of the tokens after it. */
enum role {
    IS_VERB = 1 << 0,
    BEGINS_QUERY = 1 << 1,
    PRECEDES_NAME = 1 << 2,
    PRECEDES_VALUE = 1 << 3, /* So a minus after it is a sign. */
    PRECEDES_LIST = 1 << 4,
    IS_VALUE = 1 << 5,
    KEEPS_VALUE = 1 << 6,     /* As in IS NULL. */
    NAMES_TEMPORARY = 1 << 7, /* A verb whose savepoint, cursor or prepared statement may be numbered. */
    ASSIGNS = 1 << 8,         /* A verb whose value may be a bare word. */
    ADMINISTERS = 1 << 9,     /* A verb that may be given a password. */
    PRECEDES_SECRET = 1 << 10,
    IS_SCHEMA = 1 << 11, /* In its definition, `password` is only a column. */
    ORDERS = 1 << 12,
};

static const struct keyword {
    char word[LONGEST_KEYWORD + 1];
    unsigned short roles;
} KEYWORDS[] = {
    /* In alphabetical order. */
    {"abort", IS_VERB},
    {"alter", IS_VERB | ADMINISTERS},
    {"analyze", IS_VERB},
    {"and", PRECEDES_VALUE},
    {"array", PRECEDES_LIST},
    {"attach", IS_VERB | ADMINISTERS},
    {"begin", IS_VERB},
    {"between", PRECEDES_VALUE},
    {"call", IS_VERB},
    {"change", IS_VERB | ADMINISTERS},
    {"close", IS_VERB | NAMES_TEMPORARY},
    {"column", PRECEDES_NAME},
    {"comment", IS_VERB},
    {"commit", IS_VERB},
    {"copy", IS_VERB},
    {"create", IS_VERB | ADMINISTERS},
    {"deallocate", IS_VERB | NAMES_TEMPORARY},
    {"declare", IS_VERB | NAMES_TEMPORARY},
    {"delete", IS_VERB | BEGINS_QUERY},
    {"describe", IS_VERB},
    {"detach", IS_VERB},
    {"do", IS_VERB},
    {"drop", IS_VERB},
    {"else", PRECEDES_VALUE},
    {"end", IS_VERB},
    {"exec", IS_VERB},
    {"execute", IS_VERB | NAMES_TEMPORARY},
    {"exists", PRECEDES_NAME},
    {"explain", IS_VERB},
    {"false", IS_VALUE},
    {"fetch", IS_VERB | NAMES_TEMPORARY},
    {"grant", IS_VERB | ADMINISTERS},
    {"group", ORDERS},
    {"identified", PRECEDES_SECRET},
    {"in", PRECEDES_LIST},
    {"index", PRECEDES_NAME | IS_SCHEMA},
    {"insert", IS_VERB},
    {"into", PRECEDES_NAME},
    {"is", KEEPS_VALUE},
    {"join", PRECEDES_NAME},
    {"key", PRECEDES_SECRET},
    {"limit", PRECEDES_VALUE},
    {"listen", IS_VERB | NAMES_TEMPORARY},
    {"load", IS_VERB},
    {"lock", IS_VERB},
    {"merge", IS_VERB},
    {"move", IS_VERB | NAMES_TEMPORARY},
    {"not", KEEPS_VALUE},
    {"notify", IS_VERB | NAMES_TEMPORARY},
    {"null", IS_VALUE},
    {"or", PRECEDES_VALUE},
    {"order", ORDERS},
    {"password", PRECEDES_SECRET},
    {"pragma", IS_VERB | ASSIGNS},
    {"prepare", IS_VERB | NAMES_TEMPORARY},
    {"references", PRECEDES_NAME},
    {"refresh", IS_VERB},
    {"release", IS_VERB | NAMES_TEMPORARY},
    {"replace", IS_VERB},
    {"revoke", IS_VERB},
    {"rollback", IS_VERB | NAMES_TEMPORARY},
    {"savepoint", IS_VERB | NAMES_TEMPORARY},
    {"secret", PRECEDES_SECRET},
    {"select", IS_VERB | BEGINS_QUERY | PRECEDES_VALUE},
    {"set", IS_VERB | PRECEDES_NAME | ASSIGNS | ADMINISTERS},
    {"show", IS_VERB},
    {"start", IS_VERB},
    {"table", IS_VERB | PRECEDES_NAME | IS_SCHEMA},
    {"then", PRECEDES_VALUE},
    {"trigger", PRECEDES_NAME | IS_SCHEMA},
    {"true", IS_VALUE},
    {"truncate", IS_VERB},
    {"unlock", IS_VERB},
    {"update", IS_VERB | BEGINS_QUERY | PRECEDES_NAME},
    {"upsert", IS_VERB},
    {"use", IS_VERB},
    {"vacuum", IS_VERB},
    {"values", IS_VERB},
    {"view", PRECEDES_NAME | IS_SCHEMA},
    {"when", PRECEDES_VALUE},
    {"with", IS_VERB},
};

/* A token, with its keyword in lower case if it may be one. */
struct item {
    struct token token;
    char word[LONGEST_KEYWORD + 1];
    unsigned short roles;
};

/* What is open between a pair of brackets. */
struct level {
    bool is_list, is_query, has_columns, has_rows;
    unsigned short element, previous; /* Where a list's last two items begin in the text. */
};

struct writer {
    struct lexer lexer;
    char *text;
    size_t size;
    bool is_cut;
    /* These begin afresh with each statement of a script. */
    struct clause {
        struct item verb, last, before_last;
        unsigned roles;      /* Those of the verb that still hold. */
        bool awaits_columns; /* The next bracket holds the names of columns. */
        bool is_selecting;   /* The outermost query is listing its columns. */
        size_t depth;        /* Levels that are too deep share the last. */
        struct level levels[LEVELS];
    } in;
};

static struct item read_item(struct lexer *lexer) {
    struct item item = {.token = lexer_next(lexer)};
    if (item.token.kind != TOKEN_WORD || item.token.size > LONGEST_KEYWORD)
        return item;
    for (size_t at = 0; at < item.token.size; at++)
        item.word[at] = item.token.text[at] | ('a' - 'A');
    for (size_t low = 0, high = sizeof KEYWORDS / sizeof *KEYWORDS; low < high;) {
        size_t middle = (low + high) / 2;
        int order = item.word[0] - KEYWORDS[middle].word[0] ?: strcmp(item.word, KEYWORDS[middle].word);
        if (!order)
            item.roles = KEYWORDS[middle].roles;
        low = order < 0 ? low : middle + 1;
        high = order > 0 ? high : middle;
    }
    return item;
}

#define IS_WORD(item, keyword) (!memcmp((item)->word, keyword, sizeof keyword))

static char symbol_of(struct token token) {
    return token.kind == TOKEN_SYMBOL ? *token.text : 0;
}

static struct level *level_of(struct writer *writer) {
    return &writer->in.levels[writer->in.depth < LEVELS ? writer->in.depth : LEVELS - 1];
}

static void put(struct writer *writer, const char *text, size_t size, bool wants_space) {
    char last = writer->size ? writer->text[writer->size - 1] : ' ';
    if ((writer->is_cut |= writer->size + size + sizeof "  " ELLIPSIS > STATEMENT_SIZE))
        return;
    if (last == ',' || last == ';' || (wants_space && last != ' ' && last != '(' && last != '['))
        writer->text[writer->size++] = ' ';
    memcpy(writer->text + writer->size, text, size);
    writer->size += size;
}

/* Passes over tokens, up to a semicolon, a bracket that closes the present level, or FROM at this level if asked. */
static void pass_over(struct writer *writer, bool stops_at_from) {
    for (size_t depth = 0;;) {
        struct lexer ahead = writer->lexer;
        struct item item = read_item(&ahead);
        char symbol = symbol_of(item.token);
        if (item.token.kind <= TOKEN_DOUBT || symbol == ';' ||
            (!depth && (symbol == ')' || (stops_at_from && IS_WORD(&item, "from")))))
            return;
        depth += (symbol == '(') - (symbol == ')');
        writer->lexer = ahead;
    }
}

/* Leaves out the rows of VALUES that follow the first. */
static void pass_over_rows(struct writer *writer) {
    for (struct lexer ahead = writer->lexer;
         symbol_of(lexer_next(&ahead)) == ',' && symbol_of(lexer_next(&ahead)) == '(';) {
        writer->lexer = ahead;
        pass_over(writer, false);
        ahead = writer->lexer;
        if (symbol_of(lexer_next(&ahead)) != ')')
            return;
        writer->lexer = ahead;
    }
}

/* Takes back a list's last item if it is like the one before. */
static void end_element(struct writer *writer, struct level *level) {
    size_t size = writer->size - level->element, separator = strlen(", ");
    if (!level->is_list || writer->size < level->element)
        return;
    if (level->previous && level->previous + size + separator == level->element &&
        !memcmp(writer->text + level->previous, writer->text + level->element, size))
        writer->size = level->element - separator;
    else
        level->previous = level->element;
    level->element = writer->size + separator;
}

/* SQLite and MySQL take text in double quotes for a string, unless only a name can stand there. */
static bool is_surely_name(struct writer *writer) {
    const struct clause *in = &writer->in;
    const struct level *level = level_of(writer);
    struct lexer ahead = writer->lexer;
    char before = symbol_of(in->last.token), after = symbol_of(lexer_next(&ahead));
    if (before == '.' || after == '.' || (level->has_columns && (before == '(' || before == ',')))
        return true;
    if (IS_WORD(&in->last, "from") || IS_WORD(&in->last, "as"))
        return level->is_query && !IS_WORD(&in->before_last, "distinct");
    if (IS_WORD(&in->last, "by"))
        return in->before_last.roles & ORDERS;
    if (in->last.roles & PRECEDES_NAME)
        return !IS_WORD(&in->verb, "vacuum");
    bool begins_condition = before == ',' || before == '(' || IS_WORD(&in->last, "where") || IS_WORD(&in->last, "and");
    return begins_condition && after == '=' && lexer_next(&ahead).kind == TOKEN_PARAMETER;
}

static bool has_digit(struct token token) {
    while (token.size && (*token.text < '0' || *token.text > '9'))
        token.text++, token.size--;
    return token.size;
}

/* SQLite takes a name for a string where it is a column's default, a file to attach, or an error's message. */
static bool is_bare_string(const struct writer *writer, const struct item *item) {
    const struct clause *in = &writer->in;
    const struct token token = item->token;
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED_NAME)
        return false;
    if (IS_WORD(&in->verb, "attach"))
        return IS_WORD(&in->last, "database") || (IS_WORD(&in->last, "attach") && !IS_WORD(item, "database"));
    if (!IS_WORD(&in->verb, "create") && !IS_WORD(&in->verb, "alter"))
        return false;
    if (symbol_of(in->last.token) == ',')
        return IS_WORD(&in->before_last, "abort") || IS_WORD(&in->before_last, "fail") ||
               IS_WORD(&in->before_last, "rollback");
    struct lexer ahead = writer->lexer;
    return IS_WORD(&in->last, "default") && writer->lexer.dialect != POSTGRESQL_DIALECT &&
           writer->lexer.dialect != MYSQL_DIALECT && symbol_of(lexer_next(&ahead)) != '(' &&
           strncasecmp(token.text, "current_", strlen("current_"));
}

static bool is_value(struct writer *writer, const struct item *item) {
    const struct clause *in = &writer->in;
    enum token_kind kind = item->token.kind;
    if (kind == TOKEN_LITERAL || kind == TOKEN_PARAMETER || (kind == TOKEN_NAME_OR_STRING && !is_surely_name(writer)))
        return true;
    if (is_bare_string(writer, item))
        return true;
    if (item->roles & IS_VALUE)
        return !(in->last.roles & KEEPS_VALUE) && symbol_of(in->last.token) != '.';
    return in->roles & NAMES_TEMPORARY && has_digit(item->token);
}

static bool is_sign(const struct writer *writer, char symbol) {
    const struct item *last = &writer->in.last;
    char before = symbol_of(last->token);
    struct lexer ahead = writer->lexer;
    return (symbol == '-' || symbol == '+') &&
           (last->roles & PRECEDES_VALUE || (before && before != ')' && before != ']')) &&
           lexer_next(&ahead).kind == TOKEN_LITERAL;
}

/* Whether all that is left of the statement is a setting's value or a password, which need no quotes. */
static bool precedes_bare_value(const struct writer *writer, const struct item *item) {
    const struct clause *in = &writer->in;
    const struct token name = in->last.token;
    if ((IS_WORD(item, "identified") ? in->verb.roles : in->roles) & ADMINISTERS && item->roles & PRECEDES_SECRET)
        return true;
    if (in->roles & ASSIGNS && symbol_of(item->token) == '(')
        return name.size >= 3 && !strncasecmp(name.text + name.size - 3, "key", 3);
    return in->roles & ASSIGNS && (symbol_of(item->token) == '=' || IS_WORD(item, "to"));
}

static void note_word(struct writer *writer, const struct item *item) {
    struct clause *in = &writer->in;
    struct level *level = level_of(writer);
    if (!in->verb.token.kind)
        in->roles = (in->verb = *item).roles;
    else if (item->roles & BEGINS_QUERY || IS_WORD(item, "insert") || (item->roles & IS_SCHEMA && !in->depth))
        in->roles = 0;
    else if (IS_WORD(item, "set") && in->roles & ADMINISTERS)
        in->roles |= ASSIGNS;
    if (item->roles & BEGINS_QUERY)
        level->is_query = true, level->is_list = false;
    if (item->roles || IS_WORD(item, "as"))
        in->awaits_columns = IS_WORD(item, "into") ? !IS_WORD(&in->verb, "vacuum")
                                                   : IS_WORD(&in->verb, "create") && IS_WORD(item, "table");
    if (!in->depth && (IS_WORD(item, "select") || IS_WORD(item, "from")))
        in->is_selecting = IS_WORD(item, "select");
    level->has_rows = IS_WORD(item, "values");
}

static void write_symbol(struct writer *writer, const struct item *item) {
    struct clause *in = &writer->in;
    struct level *level = level_of(writer);
    char symbol = *item->token.text;
    bool closes = symbol == ')' || symbol == ']';
    if (closes || symbol == ',')
        end_element(writer, level);
    put(writer, item->token.text, item->token.size, item->token.follows_space && !closes && symbol != ',');
    if (symbol == '(' || symbol == '[') {
        struct level inner = {.is_list = in->last.roles & PRECEDES_LIST || (symbol == '[' && level->is_list),
                              .has_columns = in->awaits_columns,
                              .element = writer->size};
        in->awaits_columns = false;
        in->depth++;
        *level_of(writer) = inner;
    } else if (closes && in->depth) {
        *level = (struct level){0};
        in->depth--;
        if (level_of(writer)->has_rows)
            pass_over_rows(writer);
    } else if (symbol == ',' && !in->depth && in->is_selecting && writer->size > LONGEST_SELECTION) {
        put(writer, ELLIPSIS, strlen(ELLIPSIS), true);
        pass_over(writer, true);
    }
}

static void write_item(struct writer *writer, struct item *item) {
    struct token *token = &item->token;
    if (is_sign(writer, symbol_of(*token)))
        *token = (struct token){lexer_next(&writer->lexer).kind, token->follows_space, "", 0};
    if (is_value(writer, item)) {
        put(writer, "?", 1, token->follows_space);
    } else if (token->kind == TOKEN_SYMBOL) {
        write_symbol(writer, item);
    } else {
        put(writer, token->text, token->size, token->follows_space);
        if (token->kind == TOKEN_WORD)
            note_word(writer, item);
    }
    if (precedes_bare_value(writer, item)) {
        put(writer, "?", 1, true);
        pass_over(writer, false);
    }
}

size_t sql_normalize(const char *text, enum sql_dialect dialect, char normal[static STATEMENT_SIZE]) {
    struct writer writer = {.lexer = {text, dialect, BACKSLASH_UNKNOWN}, .text = normal};
    bool has_ended = false;
    for (struct item item; !writer.is_cut && (item = read_item(&writer.lexer)).token.kind;) {
        if (symbol_of(item.token) == ';') {
            writer.in = (struct clause){0};
            has_ended = writer.size;
            continue;
        }
        if (has_ended)
            put(&writer, ";", 1, has_ended = false);
        if ((writer.is_cut |= item.token.kind == TOKEN_DOUBT))
            break;
        write_item(&writer, &item);
        writer.in.before_last = writer.in.last;
        writer.in.last = item;
    }
    normal[writer.size] = 0;
    return writer.is_cut ? (size_t)(stpcpy(normal + writer.size, writer.size ? " " ELLIPSIS : ELLIPSIS) - normal)
                         : writer.size;
}

bool sql_is_statement(const char *text) {
    struct lexer lexer = {text, MYSQL_DIALECT, BACKSLASH_UNKNOWN};
    struct item item;
    do
        item = read_item(&lexer);
    while (symbol_of(item.token) == '(');
    return item.roles & IS_VERB;
}
