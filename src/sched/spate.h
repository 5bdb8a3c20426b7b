/* A spate of blocking: handoffs that follow each other closely.
 *
 * Waiting for sysmon's next pass, asking the kernel and waking a spare M then hold up each P for
 * longer than the calls themselves block. So during a spate a thread whose CPU clock stands still
 * is dealt with at first sight, also by any M that is about to sleep for want of a P. The kernel is
 * asked only now and then about a goroutine that it has lately found blocked. */
#ifndef TREADLE_SCHED_SPATE_H
#define TREADLE_SCHED_SPATE_H

#include "sched/turns.h"

/* After a handoff that others were waiting for, from a thread known to be blocked. */
void treadle__spate_note_handoff(int64_t now);

bool treadle__is_spate(int64_t now);

/* During a spate: takes the P from its M, if that seems blocked and goroutines are waiting. */
bool treadle__take_on_suspicion(struct processor *p, enum handoff why, int64_t now);

/* For an M without a goroutine or a P. Returns whether it now has a P. */
bool treadle__relieve_blocked(struct machine *m);

#endif
