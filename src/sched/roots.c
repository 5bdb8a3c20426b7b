#include "sched/roots.h"

#include <stdlib.h>

#include "os/sanitizer.h"
#include "sched/fibers.h"
#include "sched/loan.h"
#include "sched/replay.h"
#include "sched/runtime.h"
#include "sched/world.h"

enum { RECORDS_AHEAD = 8, LINES_AHEAD = 6 };

bool treadle__roots_freeze(void) {
    struct machine *m = treadle__enter(ENTRY_UNSEEN);
    if (is_replaying() && !m->is_worker) {
        treadle__replay_notice_thread(m);
    }
    bool has_workers = treadle__begin_look();
    if (has_workers) {
        treadle__freeze_world(m);
    }
    treadle__listing_begin();
    return has_workers;
}

void treadle__roots_thaw(bool had_workers) {
    struct machine *m = treadle__machine();
    treadle__listing_end();
    if (had_workers) {
        treadle__thaw_world();
        treadle__end_look();
    }
    leave(m);
}

/* Each stack is in a page of its own, so a few are fetched ahead of their turn. */
struct search {
    void (*visit)(void *from, void *to);
    size_t bytes, stacks;
    struct stack *ahead[RECORDS_AHEAD];
};

static void add_range(struct search *search, void *from, void *to) {
    search->bytes += (size_t)((char *)to - (char *)from);
    search->visit(from, to);
}

static void add_stack(struct search *search, struct stack *stack) {
    for (size_t line = 0; stack && line < LINES_AHEAD; line++) {
        __builtin_prefetch((const char *)stack - line * CACHE_LINE);
    }
    struct stack **slot = &search->ahead[search->stacks++ % RECORDS_AHEAD];
    void *context = *slot ? load_acquire(&(*slot)->context) : NULL;
    if (context) {
        add_range(search, context, *slot);
        if (UNDER_ASAN) {
            treadle__for_each_fake_frame(*slot, context, search->visit);
        }
    } else if (UNDER_ASAN && *slot) { /* it runs, and may park before the check */
        __lsan_register_root_region((*slot)->bottom, (size_t)((char *)*slot - (*slot)->bottom));
    }
    *slot = stack;
}

/* One that a stopped plain thread has yet to prepare still has its argument in that thread. */
static bool add_goroutine(void *record, void *search) {
    struct goroutine *g = record;
    if (load_acquire(&g->state) == G_DEAD) {
        return false;
    }
    add_range(search, &g->arg, &g->arg + 1);
    if (UNDER_ASAN) { /* a collector finds the locals by itself */
        add_range(search, &g->exit_hook, &g->exit_hook + 1);
    }
    struct extras *extras = __atomic_load_n(&g->extras, __ATOMIC_ACQUIRE);
    if (extras) {
        add_range(search, extras + 1, (char *)extras + extras->size);
    }
    if (g->stack) {
        add_stack(search, g->stack);
    }
    return false;
}

static bool add_call(void *call, void *search) {
    add_range(search, call, (char *)call + (1U << SMALLEST_OBJECT_LOG2));
    return false;
}

size_t treadle__for_each_root(void (*visit)(void *from, void *to)) {
    struct search search = {.visit = visit};
    treadle__find_object(CALL_CLASS, add_call, &search);
    treadle__find_object(RECORD_CLASS, add_goroutine, &search);
    for (int i = 0; i < RECORDS_AHEAD; i++) {
        add_stack(&search, NULL);
    }
    return search.bytes;
}

__attribute__((no_sanitize("address"))) static void excuse_from_leak_check(void *from, void *to) {
    for (void **word = from; UNDER_ASAN && word + 1 <= (void **)to; word++) {
        __lsan_ignore_object(*word);
    }
}

static void show_roots(void) {
    if (!treadle__is_forked_child() && !load_relaxed(&treadle__machine()->inside)) {
        bool has_workers = treadle__roots_freeze();
        (void)treadle__for_each_root(excuse_from_leak_check);
        treadle__roots_thaw(has_workers);
    }
}

void treadle__show_roots_at_exit(void) {
    if (UNDER_ASAN) {
        (void)atexit(show_roots);
    }
}
