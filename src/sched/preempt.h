/* Stopping a goroutine that runs without a P. */
#ifndef TREADLE_SCHED_PREEMPT_H
#define TREADLE_SCHED_PREEMPT_H

#include "sched/machine.h"

void treadle__preempt_install(void);
void treadle__preempt_uninstall(void);

/* By a worker, as it starts and ends. */
void treadle__preempt_thread_begin(struct machine *m);
void treadle__preempt_thread_end(struct machine *m);

/* By an M that has just lost its P, or by its seizer: stops it after this much more CPU time, to
 * the kernel's tick. No system call is interrupted. */
void treadle__preempt_after(struct machine *m, int64_t cpu_time);

/* Signals it now, which may interrupt a system call. */
void treadle__preempt_signal(struct machine *m);

/* What a goroutine that was blocked may use, once it is back, before it must wait for a P. */
#define CPU_WITHOUT_P TREADLE_MS

#endif
