/* Ps and Ms that have nothing to do, and bringing them back. The protocol is in idle.c. */
#ifndef TREADLE_SCHED_IDLE_H
#define TREADLE_SCHED_IDLE_H

#include "sched/scheduler.h"

/* Wake-ups decided under the scheduler's lock, to be made after it. Zeroed is none. */
struct summons {
    struct machine *m;
    bool is_polling, for_sysmon, for_threads;
};

void treadle__unlock_and_summon(struct summons *summons);

/* Under the lock. */
void treadle__attach(struct machine *m, struct processor *p, struct summons *summons);
void treadle__detach(struct machine *m);
struct processor *treadle__take_idle_processor(struct summons *summons); /* or a neglected one */
void treadle__remove_idle_processor(struct processor *p, struct summons *summons);
void treadle__add_idle_processor(struct processor *p);
bool treadle__staff(struct processor *p, struct summons *summons); /* with an idle M, if any */
void treadle__neglect(struct processor *p, struct summons *summons);

/* Starts a spinning M on an idle P, unless one spins already. */
void treadle__wake_processor(void);

/* After making a goroutine runnable. Work that is not `pressing` can await the napper's return. */
ALWAYS_INLINE void announce_work(bool pressing) {
    if (load_relaxed(&treadle__sched.idle_count) > 0 &&
        (load_relaxed(&treadle__sched.lookouts) & (pressing ? SPINNERS : ~0U)) == 0) {
        treadle__wake_processor();
    }
}

void treadle__start_spinning(struct machine *m);
void treadle__stop_spinning(struct machine *m); /* having found work */

/* Why an M sleeps, and what it learns. It lasts as long as the thread. */
struct idleness {
    int64_t nap;          /* not 0: look around again after this long, if nobody else will */
    bool has_napped;      /* the last sleep was a nap that ran its course */
    bool was_needed_soon; /* it was summoned within moments */
    int64_t woke_at;
    uint32_t activity; /* the other Ps' dispatches, summed at its last search */
};

/* Gives up the caller's P, if it has one, and sleeps until it has one. False: the runtime ends. */
bool treadle__idle(struct machine *m, struct idleness *idleness);

void treadle__wake_all_workers(void);

#endif
