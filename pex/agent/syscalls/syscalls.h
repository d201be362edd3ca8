/* Counting the system calls that a job makes through the C library and the loader. It needs no privilege. */
#pragma once
#include "arch/registers.h"

/* Call before the job has a second thread. */
void svc_start(void);
void svc_forked(void);
/* Stops counting, and gives back the slots and the tables. No other thread may be inside the agent. */
void svc_unmap(void);
/* Restores the code that `svc_start` patched, with all other threads stopped. The stubs stay. */
void svc_unhook(void);

/* Makes the tables that counting needs. False if there is no memory. */
bool count_prepare(void);
void count_begin(void);
/* Counts one system call, just before it is made. */
void svc_count(const struct saved_registers *saved);
