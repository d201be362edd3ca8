/* The agent's one lock, for its rare paths. A thread may take it again. Never call into the program while holding it.
 */
#pragma once

void agent_lock(void);
void agent_unlock(void);
/* From now on signals wait while it is held. A native program's handler may leave by longjmp, and never come back. */
void agent_lock_excludes_signals(void);
