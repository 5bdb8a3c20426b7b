/* Each pass fires untended timers, polls if nobody has, retakes Ps, sweeps, and follows the number
 * of CPUs. Passes are SHORTEST_PERIOD apart while they find blocked threads, and further apart
 * while they do not. With every P idle there are none, until one is taken or a timer is due. */
#include "sched/sysmon.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/collector.h"
#include "sched/inspector.h"
#include "sched/poller.h"
#include "sched/procs.h"
#include "sched/ready.h"
#include "sched/replay.h"
#include "sched/retake.h"
#include "sched/service.h"
#include "sched/sweep.h"

enum { ALERT_PASSES = 20 };

static const int64_t SHORTEST_PERIOD = 20 * TREADLE_US;
static const int64_t LONGEST_PERIOD = TREADLE_MS;
static const int64_t POLL_PERIOD = TREADLE_MS;
static const int64_t LIVELY_TIMER_SLACK = 500 * TREADLE_US;

static struct scheduler *const sched = &treadle__sched;

static struct {
    struct service service;
    struct machine *_Atomic m;
    _Atomic int64_t wakes_at; /* NEVER during a pass, which may already have missed a new timer */
    _Atomic uint32_t progress;
} sysmon;

void treadle__sysmon_wake(void) {
    treadle__note_post(&sysmon.service.note);
}

void treadle__sysmon_wake_by(int64_t when) {
    full_fence(); /* pairs with the one that begins a pass */
    if (when < load_relaxed(&sysmon.wakes_at) && treadle__machine() != load_relaxed(&sysmon.m)) {
        treadle__sysmon_wake();
    }
}

uint32_t treadle__sysmon_progress(void) {
    return load_relaxed(&sysmon.progress);
}

/* When sysmon should fire a P's first timer, because nobody else will have. */
static int64_t takeover_time(const struct processor *p) {
    int64_t earliest = load_relaxed(&p->timers.earliest);
    if (load_relaxed(&p->keeper_wakes_at) <= earliest) {
        return NEVER;
    }
    int64_t fired_at = load_relaxed(&p->timers.fired_at);
    bool is_catching_up = earliest <= fired_at;
    bool tends_its_own =
        load_relaxed(&p->state) == P_RUNNING && (p->observed.is_lively || is_catching_up);
    int64_t neglected_from = min_i64(max_i64(earliest, fired_at), NEVER - LIVELY_TIMER_SLACK);
    return tends_its_own ? neglected_from + LIVELY_TIMER_SLACK : earliest;
}

static int64_t first_takeover_time(void) {
    int64_t first = load_relaxed(&sched->shared_timers->earliest);
    for (int id = 0, count = processors_allocated(); id < count; id++) {
        first = min_i64(first, takeover_time(sched->processors[id]));
    }
    return first;
}

static void gather_events(struct machine *m, int64_t now) {
    struct firing firing = {.m = m, .now = now};
    if (load_relaxed(&sched->shared_timers->earliest) <= now) {
        treadle__timers_fire_due(sched->shared_timers, &firing, FIRING_BATCH);
    }
    for (int id = 0, count = processors_allocated(); id < count; id++) {
        if (takeover_time(sched->processors[id]) <= now) {
            treadle__timers_fire_due(&sched->processors[id]->timers, &firing, FIRING_BATCH);
        }
    }
    if (treadle__poller_is_unwatched_since(now - POLL_PERIOD)) {
        treadle__poll(m, now, &firing.woken);
        announce_work(false); /* an idle P's M can do this better */
    }
    treadle__ready_events(m, &firing.woken, true);
}

static bool is_all_idle(void) {
    return load_relaxed(&sched->idle_count) == load_relaxed(&sched->procs) &&
           !treadle__has_surplus();
}

static bool is_quiet(void) {
    return is_all_idle() && !treadle__poller_is_unwatched_since(NEVER);
}

static void sleep_until(int64_t until) {
    until = min_i64(until, first_takeover_time());
    store_relaxed(&sysmon.wakes_at, until);
    treadle__note_wait(&sysmon.service.note, until);
    store_relaxed(&sysmon.wakes_at, NEVER);
    full_fence();
}

/* Returns whether a P has been taken since they were all idle. */
static bool sleep_while_all_idle(int64_t until) {
    sched_lock();
    bool sleeps = sched->sysmon_is_asleep = is_quiet();
    sched_unlock();
    if (sleeps) {
        sleep_until(until);
    }
    sched_lock();
    bool was_roused = !sched->sysmon_is_asleep;
    sched->sysmon_is_asleep = false;
    sched_unlock();
    return was_roused;
}

static void sysmon_main(void) {
    struct machine *m = treadle__service_machine("treadle-sysmon");
    store_relaxed(&sysmon.m, m);
    treadle__os_set_short_slice(0, true); /* or it would wait its turn behind what it must stop */

    struct retaker retaker = {0};
    struct sweeper sweeper = {0};
    int64_t period = SHORTEST_PERIOD;
    int alert_passes = 0;
    while (!runtime_is_ending()) {
        int64_t now = treadle__os_now();
        treadle__inspect_pass(m);
        struct findings findings = treadle__observe(now);
        if (is_replaying()) {
            treadle__replay_watch(m, now);
        }
        gather_events(m, now);
        treadle__retake(&retaker, &findings, now);
        add_unshared(&sysmon.progress, findings.has_progress);
        int64_t chore_at = min_i64(treadle__sweep(&sweeper, now, findings.has_progress),
                                   treadle__collector_tend(m, now));
        treadle__follow_cpus(now);

        bool was_quiet = is_quiet();
        if (was_quiet && !findings.has_progress && period == LONGEST_PERIOD) {
            period = sleep_while_all_idle(chore_at) ? SHORTEST_PERIOD / 2 : LONGEST_PERIOD;
            continue;
        }
        if (findings.has_handed_off) {
            period = SHORTEST_PERIOD;
            alert_passes = ALERT_PASSES;
        } else if (alert_passes > 0) {
            alert_passes--;
        } else {
            period = was_quiet ? LONGEST_PERIOD : min_i64(2 * period, LONGEST_PERIOD);
        }
        int64_t soonest = treadle__os_now() + SHORTEST_PERIOD / 2;
        sleep_until(max_i64(soonest, min_i64(now + period, min_i64(findings.look_at, chore_at))));
    }
    store_relaxed(&sysmon.m, NULL);
}

int treadle__sysmon_start(void) {
    store_relaxed(&sysmon.wakes_at, NEVER);
    return treadle__service_start(&sysmon.service, sysmon_main);
}

void treadle__sysmon_stop(void) {
    treadle__service_stop(&sysmon.service);
}
