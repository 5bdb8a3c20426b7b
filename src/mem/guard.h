/* The guard below each stack that a thread runs on. */
#ifndef TREADLE_MEM_GUARD_H
#define TREADLE_MEM_GUARD_H

#include "mem/stack.h"

void treadle__guards_init(bool use_regions, bool can_fence_all_threads);

/* A cold slot becomes a stack. Returns whether the slot now has a guard region. */
bool treadle__guard_adopt(struct stack *stack, bool has_region);

/* A free stack is about to become cold. */
void treadle__guard_abandon(struct stack *stack);

void treadle__guard_restore(struct stack *stack);

/* Guards the start of a thread's own mapping, for as long as that lasts. */
int treadle__guard_thread_stack(void *start, size_t size);

/* The caller is about to run on the stack. */
ALWAYS_INLINE void stack_occupy(struct stack *stack) {
    store_relaxed(&stack->context, NULL);
    compiler_fence(); /* pairs with the fence in take_idle_guards() */
    if (unlikely(load_relaxed(&stack->may_lack_guard))) {
        treadle__guard_restore(stack);
    }
}

static inline bool stack_guard_contains(const struct stack *stack, const void *address) {
    return (uintptr_t)stack->bottom - (uintptr_t)address - 1 < GUARD_SIZE;
}

#endif
