/* The agent's one lock, for its rare paths. A thread may take it again. Never call into the program while holding it.
 */
#pragma once

void agent_lock(void);
void agent_unlock(void);
