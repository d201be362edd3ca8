/* A stand-in for a database driver in C, on the stable ABI. The module does not show its connections' class. */
#include <stddef.h>
#include <unistd.h>

struct method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

struct slot {
    int number;
    const void *value;
};

struct specification {
    const char *name;
    int size, item_size, flags;
    struct slot *slots;
};

enum { NO_ARGUMENTS = 4, METHODS_SLOT = 64 };

void *PyType_FromSpec(struct specification *), *PyObject_CallNoArgs(void *), *Py_BuildValue(const char *, ...);
void *PyModuleDef_Init(void *);

static void *class;

static void *commit(void) {
    usleep(2000);
    return Py_BuildValue("");
}

static void *connect(void) {
    return PyObject_CallNoArgs(class);
}

static const struct method METHODS[] = {{"commit", commit, NO_ARGUMENTS}, {"cursor", connect, NO_ARGUMENTS}, {0}};
static struct method functions[] = {{"connect", connect, NO_ARGUMENTS}, {0}};

static struct {
    size_t references, head[4];
    const char *name, *doc;
    size_t size;
    void *functions, *rest[4];
} module = {1, .name = "driver", .functions = functions};

void *PyInit_driver(void) {
    static struct slot slots[] = {{METHODS_SLOT, METHODS}, {0}};
    static struct specification specification = {"driver.connection", .slots = slots};
    class = PyType_FromSpec(&specification);
    return PyModuleDef_Init(&module);
}
