/* The recorder's table of runtimes. */
#include "runtimes/recorder.h"

SHARED const struct runtime_reader python_reader, native_reader;

const struct runtime_reader *const runtime_readers[MOST_READERS + 1] = {&python_reader, &native_reader};
