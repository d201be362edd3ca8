/* A library with one function. */
#include "counted.h"

LEAF(small_work)
