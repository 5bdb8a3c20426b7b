#include "inspect/stats.h"

#include "inspect/census.h"
#include "sched/collector.h"
#include "sched/events.h"
#include "sched/global.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/service.h"
#include "sched/worker.h"

static struct scheduler *const sched = &treadle__sched;

static void add_processor(treadle_stats *stats, const struct processor *p) {
    /* Its two ends are read one after the other, so a ring may seem too long. */
    size_t queued = (size_t)min_i64((int64_t)ring_length(&p->ring), RING_SIZE) +
                    (load_relaxed(&p->runnext) != NULL);
    stats->local_queues += queued;
    if (queued > stats->longest_local_queue) {
        stats->longest_local_queue = queued;
    }
    stats->idle_threads += p->keeper != NULL;
    stats->started += load_relaxed(&p->launched);
    stats->steals += load_relaxed(&p->tally.steals);
    stats->handoffs += load_relaxed(&p->tally.handoffs);
    stats->preemptions += load_relaxed(&p->tally.preemptions);
    for (int i = 0; i < TREADLE_WAIT_BUCKETS; i++) {
        stats->run_waits[i] += load_relaxed(&p->tally.run_waits[i]);
    }
}

void treadle__add_scheduler_stats(treadle_stats *stats) {
    sched_lock();
    stats->procs = (size_t)load_relaxed(&sched->procs);
    stats->idle_procs = (size_t)load_relaxed(&sched->idle_count);
    stats->threads = (size_t)treadle__workers_alive() + (size_t)treadle__services_running();
    stats->idle_threads = (size_t)line_length(&sched->spares);
    stats->spinning_threads = load_relaxed(&sched->lookouts) & SPINNERS;
    stats->global_queue = global_length() + urgent_length();
    stats->started = load_relaxed(&sched->launched);
    for (int id = 0; id < processors_allocated(); id++) {
        add_processor(stats, sched->processors[id]);
    }
    sched_unlock();
    stats->collections = load_relaxed(&treadle__collections.count);
    stats->collection_ns = load_relaxed(&treadle__collections.total_pause);
    stats->dropped_events = load_relaxed(&treadle__recorder.dropped);
}

static void add_goroutines(treadle_stats *stats) {
    size_t counts[ACTIVITIES];
    treadle__count_goroutines(counts);
    stats->running = counts[RUNNING];
    stats->runnable = counts[RUNNABLE];
    stats->waiting = counts[WAITING];
    stats->blocked = counts[BLOCKED];
    stats->preempted = counts[PREEMPTED];
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        stats->goroutines += counts[activity];
    }
}

int treadle_get_stats(treadle_stats *out) {
    *out = (treadle_stats){0};
    struct machine *m = treadle__enter(ENTRY_STAYING);
    if (!begin_visit_if_running(m)) {
        leave(m);
        return 0;
    }
    treadle__add_scheduler_stats(out);
    add_goroutines(out);
    struct stack_survey survey;
    bool has_survey = treadle__stacks_survey(&survey);
    end_visit(m);
    leave(m);
    if (!has_survey) {
        return -ENOMEM;
    }
    treadle__stacks_measure(&survey);
    out->stack_bytes_reserved = survey.reserved;
    out->stack_bytes_resident = survey.resident;
    return 0;
}
