/* A guard region costs no mapping, so each slot gets one for good.
 *
 * Without regions a guard is a PROT_NONE range, which costs two of the process's limited mappings.
 * But a stack that nobody runs on cannot overflow. So only a budget of stacks have a guard, and one
 * that is about to run takes it from those that got theirs longest ago:
 *
 *   taker:    may_lack_guard = true;  fence all threads;  if (context) remove the guard
 *   occupier: context = NULL;         compiler fence;     if (may_lack_guard) lock, and restore it
 *
 * At least one sees the other's store. If threads cannot be fenced, the flag is always set. */
#include "mem/guard.h"

#include <string.h>

#include "os/lock.h"
#include "os/memory.h"
#include "os/report.h"
#include "os/thread.h"

enum { TAKING_BATCH = 64 };

static struct {
    bool use_regions, can_fence_all_threads;
    struct spinlock lock;
    struct list guarded; /* by mprotect, oldest first */
    long count, budget;
} guards;

void treadle__guards_init(bool use_regions, bool can_fence_all_threads) {
    memset(&guards, 0, sizeof guards);
    guards.use_regions = use_regions;
    guards.can_fence_all_threads = can_fence_all_threads;
    guards.budget = treadle__os_mapping_limit() / 4; /* which leaves the program half */
}

static void remove_guard(struct stack *stack) {
    /* If this fails the guard stays, uncounted, which does no harm. */
    (void)treadle__os_allow_access(stack->bottom - GUARD_SIZE, GUARD_SIZE);
    list_remove(&guards.guarded, &stack->among_guarded);
    guards.count--;
    stack->guarded = false;
}

static void take_idle_guards(void) {
    struct stack *batch[TAKING_BATCH];
    long count = min_i64(TAKING_BATCH, guards.count);
    for (long i = 0; i < count; i++) {
        struct link *oldest = list_pop_front(&guards.guarded);
        list_push_back(&guards.guarded, oldest);
        batch[i] = container_of(oldest, struct stack, among_guarded);
        store_relaxed(&batch[i]->may_lack_guard, true);
    }
    treadle__os_fence_all_threads();
    for (long i = 0; i < count; i++) {
        if (load_acquire(&batch[i]->context)) {
            remove_guard(batch[i]);
        }
    }
}

static void add_guard(struct stack *stack) {
    if (guards.count >= guards.budget) {
        take_idle_guards();
    }
    long untried = guards.count;
    while (treadle__os_forbid_access(stack->bottom - GUARD_SIZE, GUARD_SIZE) != 0) {
        if (untried < 0) {
            treadle__fatal("cannot guard a goroutine's stack: mprotect is out of memory, or the "
                           "process has reached vm.max_map_count");
        }
        take_idle_guards();
        untried -= TAKING_BATCH;
    }
    list_push_back(&guards.guarded, &stack->among_guarded);
    guards.count++;
    stack->guarded = true;
}

void treadle__guard_restore(struct stack *stack) {
    spinlock_acquire(&guards.lock, RANK_GUARDS);
    if (!stack->guarded) {
        add_guard(stack);
    }
    store_relaxed(&stack->may_lack_guard, !guards.can_fence_all_threads);
    spinlock_release(&guards.lock, RANK_GUARDS);
}

bool treadle__guard_adopt(struct stack *stack, bool has_region) {
    if (!has_region && guards.use_regions) {
        has_region = treadle__os_install_guard_region(stack->bottom - GUARD_SIZE, GUARD_SIZE) == 0;
    }
    store_relaxed(&stack->may_lack_guard, !has_region);
    return has_region;
}

void treadle__guard_abandon(struct stack *stack) {
    spinlock_acquire(&guards.lock, RANK_GUARDS);
    if (stack->guarded) {
        remove_guard(stack);
    }
    spinlock_release(&guards.lock, RANK_GUARDS);
}

int treadle__guard_thread_stack(void *start, size_t size) {
    if (guards.use_regions && treadle__os_install_guard_region(start, size) == 0) {
        return 0;
    }
    return treadle__os_forbid_access(start, size);
}
