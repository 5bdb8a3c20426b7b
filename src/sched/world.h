/* Stopping the world, in two stages.
 *
 * Frozen: no goroutine is switched, started or ended. Each worker rests, or is in its goroutine's
 * own code and will rest at its next entry.
 *
 *   freezer:  request |= HALTED on each worker;  fence all threads;  wait while it is inside
 *   worker:   inside = true, or resting = false;  fence;  if (HALTED) rest until that is cleared
 *
 * Halted: those in their goroutine's code rest too, in the handler of a signal.
 *
 * A worker rests whenever it sleeps in the runtime, and never under a lock of the runtime's. If it
 * has a goroutine, it exposes its context meanwhile, so that a freezer can read that stack. */
#ifndef TREADLE_SCHED_WORLD_H
#define TREADLE_SCHED_WORLD_H

#include "sched/machine.h"

/* For an M without a goroutine. */
void treadle__rest(struct machine *m);
void treadle__end_rest(struct machine *m); /* waits while the world is frozen */

/* For any. */
void treadle__rest_during(struct machine *m, void (*sleep)(void *), void *arg);
bool treadle__rest_on_note(struct machine *m, int64_t until); /* returns whether it was posted */
void treadle__rest_while_halted(struct machine *m);

/* The caller is inside the runtime, and stays there until it has thawed the world. A plain thread
 * must be on a visit or a look. */
void treadle__freeze_world(struct machine *m);
void treadle__thaw_world(void);

enum halting {
    HALT_ALL,       /* a blocking call may see EINTR */
    HALT_COMPUTING, /* none does, and those that are blocked are left alone */
};

/* While it is frozen. False if some have not obeyed by `until`. */
bool treadle__halt_world(const struct machine *m, enum halting whom, int64_t until);

/* After halting: calls `probe`, which takes and releases locks that the program may hold. If that
 * outlasts `patience`, one who was halted thaws the world, and this returns false. Otherwise no
 * halted goroutine holds those locks, and no more are halted until the thaw.
 *
 * A thread that still runs may then take one, and wait for a halted goroutine, as in malloc. So if
 * the caller is seen to await a lock for long, the halted are let go. The world stays frozen. */
bool treadle__probe_world(struct machine *m, void (*probe)(void *), int64_t patience);

/* After a probe. If true, the stacks of the halted stay as they are until the caller next blocks.
 */
bool treadle__halted_stay_for_a_step(void);

#endif
