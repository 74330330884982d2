#pragma once

/* Has the calling thread, which works in short bursts, woken on time and put on a CPU at once. */
void ask_for_short_turns(void);
