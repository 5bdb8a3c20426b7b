#include "inspect/census.h"

#include <string.h>

static enum activity activity_on_thread(const struct goroutine *g, const struct machine *m) {
    uint32_t request = atomic_load(&m->request);
    if (goroutine_is_waiting(g)) {
        return WAITING;
    }
    if (request & QUEUED) {
        return peek(&m->is_preempted) ? PREEMPTED : RUNNABLE;
    }
    if (load_relaxed(&m->inside)) {
        return (request & LACKS_P) && m != treadle__self ? RUNNABLE : RUNNING;
    }
    return (request & LACKS_P) || machine_is_announced(m) ? BLOCKED : RUNNING;
}

struct visit {
    goroutine_visitor *visitor;
    void *arg;
};

static void visit_those_on_threads(struct visit *visit) {
    for (const struct machine *m = first_worker(); m; m = m->next_worker) {
        const struct goroutine *g = peek(&m->g);
        if (g && load_acquire(&g->state) >= G_ACTIVE) {
            visit->visitor(g, m, activity_on_thread(g, m), visit->arg);
        }
    }
}

static bool visit_if_off_threads(void *record, void *arg) {
    const struct goroutine *g = record;
    const struct visit *visit = arg;
    if (load_acquire(&g->state) >= G_ACTIVE && (!g->stack || load_acquire(&g->stack->context))) {
        visit->visitor(g, NULL, goroutine_is_waiting(g) ? WAITING : RUNNABLE, visit->arg);
    }
    return false;
}

void treadle__for_each_goroutine(goroutine_visitor *visit, void *arg) {
    treadle__listing_begin();
    visit_those_on_threads(&(struct visit){visit, arg});
    treadle__find_object(RECORD_CLASS, visit_if_off_threads, &(struct visit){visit, arg});
    treadle__listing_end();
}

static bool count_record(void *record, void *arg) {
    const struct goroutine *g = record;
    size_t *counts = arg;
    uint8_t state = load_relaxed(&g->state);
    counts[state == G_ACTIVE ? RUNNABLE : WAITING] += state >= G_ACTIVE;
    return false;
}

static void recount(const struct goroutine *g, const struct machine *m, enum activity activity,
                    void *arg) {
    (void)g;
    (void)m;
    size_t *counts = arg;
    if (activity != WAITING && counts[RUNNABLE] > 0) {
        counts[RUNNABLE]--;
        counts[activity]++;
    }
}

void treadle__count_goroutines(size_t counts[ACTIVITIES]) {
    memset(counts, 0, ACTIVITIES * sizeof *counts);
    treadle__listing_begin();
    treadle__find_object(RECORD_CLASS, count_record, counts);
    visit_those_on_threads(&(struct visit){recount, counts});
    treadle__listing_end();
}
