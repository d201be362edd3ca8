/* Counting one system call, just before it is made. */
#pragma once

#include "arch/registers.h"

/* Makes the tables that counting needs. False if there is no memory. */
bool count_prepare(void);
void count_begin(void);
void svc_count(const struct saved_registers *saved);
