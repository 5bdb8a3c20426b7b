/* Stopping the world: no goroutine's code runs, with a P or without.
 *
 *   stopper:  request |= HALTED on each worker;  fence;  signal it until it is resting
 *   worker:   resting = false;                   fence;  if (HALTED) rest until that is cleared
 *
 * A worker rests whenever it sleeps in the runtime, so only the others are signalled. One that sees
 * HALTED, on entering the runtime or in the signal's handler, rests too. None rests under a lock of
 * the runtime's. */
#ifndef TREADLE_SCHED_WORLD_H
#define TREADLE_SCHED_WORLD_H

#include "sched/machine.h"

void treadle__rest(struct machine *m);
void treadle__end_rest(struct machine *m); /* waits while the world is stopped */

/* The caller is inside the runtime, and stays there until it has started the world again. Stopping
 * can wait for another stopper, so it updates `*m`. A plain thread must be on a visit. */
void treadle__stop_world(struct machine **m);
void treadle__start_world(void);

#endif
