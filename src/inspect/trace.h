/* A trace's file, and the thread that writes it. */
#ifndef TREADLE_INSPECT_TRACE_H
#define TREADLE_INSPECT_TRACE_H

/* As the runtime starts, for TREADLE_TRACE; and as it ends, while its Ps still exist. */
int treadle__trace_begin(void);
void treadle__trace_end(void);

/* For a process that is about to exit. */
void treadle__trace_finish(void);

#endif
