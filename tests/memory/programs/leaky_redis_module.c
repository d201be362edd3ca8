// A redis module whose command REMEMBER leaks a string. Debian has no header for modules, so the API is looked up here.
#include <stddef.h>

static void *(*create_string)(void *context, const char *text, size_t length);
static int (*reply)(void *context, const char *text);
static const char note[20000];

static int remember(void *context, void **arguments, int count) {
    create_string(NULL, note, sizeof note); // planted
    return reply(context, arguments && count ? "OK" : "?");
}

int RedisModule_OnLoad(void *context) {
    int (*find)(const char *, void *) = *(int (**)(const char *, void *))context;
    void (*describe)(void *, const char *, int, int);
    int (*create_command)(void *, const char *, void *, const char *, int, int, int);
    find("RedisModule_SetModuleAttribs", &describe);
    find("RedisModule_CreateCommand", &create_command);
    find("RedisModule_CreateString", &create_string);
    find("RedisModule_ReplyWithSimpleString", &reply);
    describe(context, "leaky", 1, 1);
    return create_command(context, "remember", remember, "", 0, 0, 0);
}
