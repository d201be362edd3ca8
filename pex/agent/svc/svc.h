/* Counting the system calls that a job makes through the C library and the loader. It needs no privilege. */
#pragma once

/* Call before the job has a second thread. */
void svc_start(void);
void svc_forked(void);
