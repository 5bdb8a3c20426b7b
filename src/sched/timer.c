#include "sched/timer.h"

#include "sched/clock.h"
#include "sched/scheduler.h"
#include "sched/sysmon.h"
#include "sched/wait.h"

void treadle__timers_init(struct timers *timers) {
    store_relaxed(&timers->earliest, NEVER);
}

ALWAYS_INLINE struct timers *own_timers(const struct machine *m) {
    return likely(m->p) ? &m->p->timers : treadle__sched.shared_timers;
}

ALWAYS_INLINE void unlock_timers(struct machine *m, struct timers *timers) {
    int64_t before = load_relaxed(&timers->earliest);
    int64_t earliest = kernel_time_of(wheel_earliest(&timers->wheel));
    store_relaxed(&timers->earliest, earliest);
    latch_release(m, &timers->latch, RANK_TIMERS);
    if (unlikely(!m->p || timers != &m->p->timers) && earliest < before) {
        treadle__sysmon_wake_by(earliest); /* whoever tends that wheel may be asleep until later */
    }
}

/* Locks the wheel that the timer belongs to, if any. */
ALWAYS_INLINE struct timers *lock_home(struct machine *m, struct timer *timer) {
    /* Pairs with the store that ends a firing, so that NULL means that it is over. */
    for (struct timers *home; (home = load_acquire(&timer->home));) {
        latch_acquire(m, &home->latch, RANK_TIMERS);
        if (likely(load_relaxed(&timer->home) == home)) {
            return home;
        }
        latch_release(m, &home->latch, RANK_TIMERS);
    }
    return NULL;
}

void treadle__timer_start(struct machine *m, struct timer *timer, int64_t when) {
    struct timers *timers = own_timers(m);
    latch_acquire(m, &timers->latch, RANK_TIMERS);
    store_relaxed(&timer->home, timers);
    timer->entry.when = when;
    wheel_insert(&timers->wheel, &timer->entry);
    unlock_timers(m, timers);
}

bool treadle__timer_stop(struct machine *m, struct timer *timer) {
    struct timers *home = lock_home(m, timer);
    if (home) {
        wheel_remove(&home->wheel, &timer->entry);
        store_release(&timer->home, NULL);
        unlock_timers(m, home);
    }
    return home;
}

void treadle__timer_lock(struct machine *m, struct timer *timer) {
    while (!lock_home(m, timer)) {
        struct timers *timers = own_timers(m);
        struct timers *none = NULL;
        latch_acquire(m, &timers->latch, RANK_TIMERS);
        if (atomic_compare_exchange_strong(&timer->home, &none, timers)) {
            return;
        }
        latch_release(m, &timers->latch, RANK_TIMERS);
    }
}

bool treadle__timer_set(struct timer *timer, int64_t when) {
    struct wheel *wheel = &load_relaxed(&timer->home)->wheel;
    bool was_pending = wheel_contains(&timer->entry);
    if (was_pending) {
        wheel_remove(wheel, &timer->entry);
    }
    if (when != NEVER) {
        timer->entry.when = when;
        wheel_insert(wheel, &timer->entry);
    }
    return was_pending;
}

void treadle__timer_unlock(struct machine *m, struct timer *timer) {
    struct timers *home = load_relaxed(&timer->home);
    if (!wheel_contains(&timer->entry)) {
        store_release(&timer->home, NULL);
    }
    unlock_timers(m, home);
}

static bool fire_one(struct timers *timers, struct firing *firing, int64_t due_by) {
    struct wheel_entry *entry = treadle__wheel_pop(&timers->wheel, due_by);
    if (!entry) {
        return false;
    }
    struct timer *timer = container_of(entry, struct timer, entry);
    int64_t again = timer->fire(timer, firing);
    if (again == NEVER || firing->abandoned) {
        store_release(&timer->home, NULL);
    } else {
        treadle__timer_set(timer, again);
    }
    return true;
}

void treadle__timers_fire_due(struct timers *timers, struct firing *firing, int most) {
    if (firing->m->p) {
        store_relaxed(&timers->fired_at, firing->now);
    }
    if (!clock_is_kernels()) {
        firing->now = program_now();
    }
    latch_acquire(firing->m, &timers->latch, RANK_TIMERS);
    int left = atomic_load(&treadle__sched.phase) == PHASE_RUNNING ? most : 0;
    while (left > 0 && fire_one(timers, firing, firing->now)) {
        left--;
    }
    unlock_timers(firing->m, timers);
}

int64_t treadle__timers_first(struct machine *m, struct timers *timers) {
    latch_acquire(m, &timers->latch, RANK_TIMERS);
    int64_t first = wheel_earliest(&timers->wheel);
    if (first <= program_now()) { /* whether a stopped timer shows depends on when the run began */
        first = treadle__wheel_exact_earliest(&timers->wheel);
    }
    latch_release(m, &timers->latch, RANK_TIMERS);
    return first;
}

void treadle__timers_abandon(struct machine *m, struct timers *timers) {
    struct firing firing = {.m = m, .abandoned = true};
    latch_acquire(m, &timers->latch, RANK_TIMERS);
    while (fire_one(timers, &firing, NEVER)) {
    }
    unlock_timers(m, timers);
    treadle__wake_all(m, &firing.woken); /* only plain threads are left to wake */
}
