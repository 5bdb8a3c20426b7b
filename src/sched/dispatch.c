#include "sched/dispatch.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/global.h"
#include "sched/loan.h"
#include "sched/ready.h"
#include "sched/replay.h"
#include "sched/review.h"
#include "sched/spate.h"
#include "sched/spawn.h"
#include "sched/steal.h"
#include "sched/turns.h"
#include "sched/world.h"

NOINLINE void treadle__run_errands(struct processor *p, struct goroutine *g) {
    unsigned errands = g->errands;
    g->errands = 0;
    if (errands & FETCH_AHEAD) {
        prefetch_stack(g->later_stack);
    }
    if (errands & END_TIMING) {
        treadle__end_timing(p, g);
    }
}

/* Frees all of a goroutine but its stack and the reservation for that. */
ALWAYS_INLINE void bury(struct machine *m, struct goroutine *g) {
    struct processor *p = m->p;
    race_release(&treadle__sched.ended);
    goroutine_free(p, g);
    if (likely(p)) {
        store_release(&p->ended, load_relaxed(&p->ended) + 1); /* pairs with is_deserted() */
    } else {
        atomic_fetch_add(&treadle__sched.ended, 1);
    }
}

/* The bottom of every goroutine's stack. A goroutine that has not started takes over the stack of
 * one that has ended, with no switch. */
static void goroutine_main(void *machine) {
    struct machine *m = machine;
    struct goroutine *g = m->next;
    struct stack *stack = g->stack;
    if (SANITIZED) {
        treadle__sanitized_start(m, g);
    }
    for (;;) {
        m->g = g;
        *m->errno_slot = 0;
        *m->exceptions = (struct exceptions){0};
        leave(m);
        g->entry(g->arg);
        goroutine_run_exit_hook(g);
        m = treadle__enter(ENTRY_YIELDING);

        bury(m, g);
        g = unlikely(m->thread_locks > 0) ? NULL : choose_quickly(m->p);
        if (!g || g->stack || g->stack_class != stack->stack_class) {
            break;
        }
        stack_unreserve(&m->p->stacks, stack->stack_class);
        g->stack = stack;
        treadle__context_reset_modes();
    }

    m->g = NULL;
    if (!SANITIZED && m->p && stack_give_cached(&m->p->stacks, stack)) {
        stack_unreserve(&m->p->stacks, stack->stack_class);
        treadle__context_switch(&stack->context, context_for(m, g), m);
    } else {
        m->spent_stack = stack;
        switch_from(m, stack, treadle__context_of_own_stack(m, g), true);
    }
}

static void *start_on(struct machine *m, struct goroutine *g, struct stack *stack) {
    m->next = g;
    g->stack = stack;
    stack_occupy(stack);
    return treadle__context_make(stack, goroutine_main);
}

void *treadle__context_to_start(struct machine *m, struct goroutine *g) {
    struct stack *stack = stack_take_cached(&m->p->stacks, g->stack_class);
    return stack ? start_on(m, g, stack) : treadle__context_of_own_stack(m, g);
}

void *treadle__context_of_own_stack(struct machine *m, struct goroutine *next) {
    if (is_tracing()) {
        treadle__record_stop(m);
    }
    m->next = next;
    return load_relaxed(&m->context);
}

/* On the M's own stack, which it leaves until some goroutine comes back to it. */
static void run(struct machine *m, struct goroutine *g) {
    void *context = NULL;
    if (g->stack) {
        for (unsigned attempts = 0; !(context = load_acquire(&g->stack->context));) {
            treadle__back_off(&attempts);
        }
        stack_occupy(g->stack);
    } else {
        context = start_on(m, g, treadle__stack_take(&m->p->stacks, g->stack_class));
    }
    if (SANITIZED) {
        treadle__sanitized_switch_to(m, g, context);
    } else {
        treadle__context_switch(&m->context, context, m);
    }
    m->g = NULL;
    store_release(&m->context, NULL);
    if (m->spent_stack) {
        unsigned stack_class = m->spent_stack->stack_class;
        treadle__sanitized_scrub(m->spent_stack);
        treadle__stack_give(stacks_of(m->p), m->spent_stack);
        stack_unreserve(stacks_of(m->p), stack_class);
        m->spent_stack = NULL;
    }
}

/* NULL if the runtime ends. */
static struct goroutine *find_work(struct machine *m, struct idleness *idleness) {
    for (;;) {
        /* Goroutines that retry inside the runtime can keep an M from ever leaving or sleeping. */
        if (unlikely(load_relaxed(&m->request) & HALTED)) {
            treadle__end_rest(m);
        }
        struct goroutine *g = m->p ? treadle__review(m) : NULL;
        if (m->spinning && (g || !m->p)) {
            treadle__stop_spinning(m);
        }
        if (g) {
            if (is_tracing()) {
                treadle__record_run(m->p, m, g);
            }
            count_dispatch(m->p, load_relaxed(&m->p->dispatches), g);
            idleness->has_napped = false;
            return g;
        }
        bool has_found = m->p ? treadle__search(m, idleness) : treadle__relieve_blocked(m);
        if (!has_found && !treadle__idle(m, idleness)) {
            return NULL;
        }
    }
}

void treadle__run_goroutines(struct machine *m) {
    struct idleness idleness = {0};
    m->next = NULL;
    while (m->thread_locks == 0) {
        struct goroutine *g = m->next ? m->next : find_work(m, &idleness);
        if (!g) {
            return;
        }
        run(m, g);
    }
    if (m->p) {
        treadle__hand_off(m, HANDOFF_WAITING);
    }
}

NOINLINE struct machine *treadle__give_way(struct machine *m) {
    struct processor *p = m->p;
    if (m->thread_locks > 0 && is_replaying()) {
        treadle__replay_yield_thread(m);
        return m;
    }
    if (m->thread_locks > 0) {
        if (p) {
            treadle__hand_off(m, HANDOFF_WAITING);
        }
        treadle__regain_processor(m);
        return m;
    }
    if (p) {
        processor_review_next(p);
        if (machines_await_turns() && !processor_has_work(p)) {
            int64_t now = treadle__os_now();
            treadle__turn_account(p, now);
            treadle__turn_grant(m, now, global_has_work(), 0);
        }
    }
    treadle__ready_globally(m, m->g);
    return park(m);
}

static bool others_are_waiting(void) {
    return global_has_work() || machines_await_turns();
}

void treadle_yield(void) {
    struct machine *m = enter_first(ENTRY_YIELDING);
    struct processor *p = m->p;
    if (likely(p && m->thread_locks == 0 && (processor_has_work(p) || !others_are_waiting()))) {
        if (unlikely(p->stride <= 1)) {
            treadle__hasten_global_queue(p);
        }
        if (enqueue_locally(p, m->g) > 0) {
            announce_work(false);
        }
        m = park(m);
    } else if (m->is_worker) {
        m = treadle__give_way(m);
    } else {
        treadle__os_yield();
    }
    leave(m);
}
