/* TREADLE_DEBUG=schedtrace: a thread that prints the scheduler's state, in Go's format. */
#ifndef TREADLE_INSPECT_SCHEDTRACE_H
#define TREADLE_INSPECT_SCHEDTRACE_H

int treadle__schedtrace_begin(void);
void treadle__schedtrace_end(void); /* in PHASE_ENDING */

#endif
