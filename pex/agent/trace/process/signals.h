/* The signals that the job handles. */
#pragma once

/* Has the handlers that are already in place recorded too. */
void signals_watch(void);
