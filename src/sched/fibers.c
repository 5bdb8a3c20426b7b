#include "sched/fibers.h"

enum { WITHOUT_SYNC = 1 }; /* __tsan_switch_to_fiber_no_sync */

static size_t usable_size(const struct stack *stack) {
    return (size_t)((const char *)stack - stack->bottom);
}

void treadle__sanitized_switch_to(struct machine *m, struct goroutine *g, void *context) {
    void *fake_stack = NULL;
    if (UNDER_ASAN) {
        __sanitizer_start_switch_fiber(&fake_stack, g->stack->bottom, usable_size(g->stack));
    }
    if (UNDER_TSAN) {
        struct stack *stack = g->stack;
        if (!stack->fiber) {
            stack->fiber = __tsan_create_fiber(0);
            __tsan_set_fiber_name(stack->fiber, g->extras ? goroutine_name(g) : "goroutine");
        }
        m->own_stack.fiber = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(stack->fiber, WITHOUT_SYNC);
    }
    treadle__context_switch(&m->context, context, m);
    if (UNDER_ASAN) {
        __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    }
}

static void arrive(struct machine *m, void *fake_stack) {
    if (UNDER_ASAN) {
        __sanitizer_finish_switch_fiber(fake_stack, &m->own_stack.bottom, &m->own_stack.size);
    }
}

struct machine *treadle__sanitized_switch_from(struct machine *m, struct stack *stack,
                                               bool has_ended) {
    if (UNDER_ASAN) {
        __sanitizer_start_switch_fiber(has_ended ? NULL : &stack->fiber, m->own_stack.bottom,
                                       m->own_stack.size);
    }
    if (has_ended) {
        race_ignore_accesses(false);
    }
    if (UNDER_TSAN) {
        __tsan_switch_to_fiber(m->own_stack.fiber, WITHOUT_SYNC);
    }
    m = treadle__context_switch(&stack->context, load_relaxed(&m->context), m);
    arrive(m, stack->fiber);
    return m;
}

void treadle__sanitized_start(struct machine *m, const struct goroutine *g) {
    arrive(m, NULL);
    race_ignore_accesses(true); /* it starts inside the runtime */
    race_acquire(g);
    if (!g->spawned_at) { /* but by a timer */
        race_acquire(treadle__race_address_of(g->fn, g->arg));
    }
}

void treadle__sanitized_scrub(struct stack *stack) {
    if (UNDER_ASAN) { /* its last frames never returned */
        char *lowest = load_relaxed(&stack->context);
        __asan_unpoison_memory_region(lowest, (size_t)((char *)stack - lowest));
    }
    if (UNDER_TSAN) { /* only a new mapping makes it forget who used the memory */
        __tsan_destroy_fiber(stack->fiber);
        stack->fiber = NULL;
        treadle__stack_remap(stack);
    }
}

__attribute__((no_sanitize("address"))) void
treadle__for_each_fake_frame(struct stack *stack, void *context,
                             void (*visit)(void *from, void *to)) {
    for (void **word = context; UNDER_ASAN && word < (void **)stack; word++) {
        void *from = NULL;
        void *to = NULL;
        if (__asan_addr_is_in_fake_stack(stack->fiber, *word, &from, &to)) {
            visit(from, to);
        }
    }
}
