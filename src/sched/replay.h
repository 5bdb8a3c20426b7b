/* Replaying: the policy that takes the scheduler's choices while there is a seed. See replay.c.
 *
 * The scheduler calls these from its slow paths alone, and only if is_replaying(). */
#ifndef TREADLE_SCHED_REPLAY_H
#define TREADLE_SCHED_REPLAY_H

#include "sched/loan.h"

INTERNAL atomic_bool treadle__replaying;

ALWAYS_INLINE bool is_replaying(void) {
    return unlikely(load_relaxed(&treadle__replaying));
}

/* As the runtime starts, by the thread that starts it; and as it ends. With a seed or without. */
void treadle__replay_begin(void);
void treadle__replay_end(void);

/* In place of a review. */
struct goroutine *treadle__replay_choose(struct machine *m);

/* At each entry of an M that is SEEDED: others may run first. Returns the caller's new M. */
struct machine *treadle__replay_step(struct machine *m, enum entry entry);

/* The same for a call that does not enter the runtime, but that a loop may poll. */
void treadle__replay_poll(void);

/* After the caller has made others runnable: they may run first. It keeps its M. */
void treadle__replay_after_wake(struct machine *m);

/* For a worker that is locked to its goroutine: lets the next choice be made. */
void treadle__replay_yield_thread(struct machine *m);

/* Whether a thread runs only when chosen, so that waking it means queueing its goroutine. */
bool treadle__replay_governs(const struct machine *m);

/* The caller is about to block its thread until `wakeup` is posted. */
void treadle__replay_thread_waits(struct machine *m);

/* For a shutdown: waits until no goroutine is left. False if the caller must poll instead. */
bool treadle__replay_await_last_goroutine(int64_t deadline);

/* The run has met something that no seed decides. `what` completes "the run depends on". */
void treadle__replay_escape(const char *what);
void treadle__replay_notice_thread(const struct machine *m); /* escapes, unless it is governed */

/* Whether the run has not escaped, so that nobody may take or hand off the P out of turn. */
bool treadle__replay_is_sealed(void);

static inline bool is_sealed_replay(void) {
    return is_replaying() && treadle__replay_is_sealed();
}

/* At each of sysmon's passes. */
void treadle__replay_watch(struct machine *m, int64_t now);

#endif
