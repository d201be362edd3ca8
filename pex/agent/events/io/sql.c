/* Telling what an SQL statement is from its first word. */
#include "agent/events/io/sql.h"

#include "agent/core/agent.h"

static const char *skip_to_word(const char *text) {
    for (;;)
        if (text[0] == '-' && text[1] == '-') {
            while (*text && *text != '\n')
                text++;
        } else if (text[0] == '/' && text[1] == '*') {
            for (text += 2; *text && !(text[0] == '*' && text[1] == '/');)
                text++;
            text += *text ? 2 : 0;
        } else if (*text == ';' || (*text > 0 && *text <= ' ')) {
            text++;
        } else {
            return text;
        }
}

/* No other statement begins with the same letters as one of ours. */
static bool begins_with(const char *text, const char *word) {
    while (*word && (*text | ('a' - 'A')) == *word)
        text++, word++;
    return !*word;
}

enum sql_verb sql_verb(const char *text) {
    static const struct {
        const char *word;
        enum sql_verb verb;
    } VERBS[] = {{"commit", SQL_COMMIT},    {"end", SQL_COMMIT},     {"release", SQL_RELEASE}, {"create", SQL_WRITE},
                 {"drop", SQL_WRITE},       {"alter", SQL_WRITE},    {"vacuum", SQL_WRITE},    {"insert", SQL_WRITE},
                 {"update", SQL_WRITE},     {"delete", SQL_WRITE},   {"replace", SQL_WRITE},   {"begin", SQL_NO_WRITE},
                 {"explain", SQL_NO_WRITE}, {"pragma", SQL_NO_WRITE}};
    text = skip_to_word(text ?: "");
    for (size_t at = 0; at < COUNT_OF(VERBS); at++)
        if (begins_with(text, VERBS[at].word))
            return VERBS[at].verb;
    return SQL_OTHER;
}
