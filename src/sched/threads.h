/* The thread that makes workers ahead of need.
 *
 * pthread_create takes malloc's locks, which a preempted goroutine may hold, so neither sysmon nor
 * the holder of a P may call it. New workers also inherit nothing that a goroutine has changed. */
#ifndef TREADLE_SCHED_THREADS_H
#define TREADLE_SCHED_THREADS_H

enum { SPARE_THREADS = 2 };

/* Starts the first worker, and the maker. */
int treadle__threads_start(void);

void treadle__threads_wanted(void);

/* In PHASE_ENDING: ends the maker and every worker. */
void treadle__threads_stop(void);

#endif
