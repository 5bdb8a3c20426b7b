/* Goroutine stacks: fixed, lazily committed, never moved, each above a guard.
 *
 * Address space comes in slabs of equal slots, one size to a class. A slot is cold (no pages), warm
 * (used before, and free), or taken. Spawning only reserves one, by count; the goroutine takes one
 * when it first runs, a warm one if it can.
 *
 * Invariant: a class has at least as many slots as reservations, and every stack that is taken or
 * in a P's cache has a reservation. So taking cannot fail. */
#ifndef TREADLE_MEM_STACK_H
#define TREADLE_MEM_STACK_H

#include "os/list.h"

enum {
    GUARD_SIZE = 64 * 1024,
    SMALLEST_STACK_LOG2 = 14, /* class 0; each further class is twice as big */
    DEFAULT_STACK_CLASS = 4,
    STACK_CLASSES = 17,
    STACK_CACHE_SIZE = 32,
    RESERVATION_BATCH = 32,
};

/* It lies near the top of the stack, which grows down from it. */
struct stack {
    /* Where its code is suspended. NULL exactly while a thread runs on the stack. */
    alignas(CACHE_LINE) void *_Atomic context;
    atomic_bool may_lack_guard; /* see guard.c */
    bool guarded;               /* under the guards' lock */
    uint8_t stack_class;
    unsigned valgrind_id;
    struct link among_guarded;
    struct stack *next_warm;
    struct slab *slab;
    char *bottom; /* the lowest usable byte; the guard ends here */
    void *fiber;  /* ThreadSanitizer's, or AddressSanitizer's fake stack */
};

/* One P's share of the default class. */
struct stack_cache {
    unsigned spare_reservations;
    unsigned count;
    unsigned capacity; /* reservations held for `stacks`: all or none */
    struct stack *stacks[STACK_CACHE_SIZE];
};

static inline size_t stack_class_size(unsigned stack_class) {
    return (size_t)1 << (SMALLEST_STACK_LOG2 + stack_class);
}

/* STACK_CLASSES or more if no class is big enough. */
static inline unsigned stack_class_for(size_t size) {
    return size <= stack_class_size(0) ? 0 : ceil_log2(size) - SMALLEST_STACK_LOG2;
}

/* The general forms. A cache may be NULL. */
bool treadle__stack_reserve(struct stack_cache *cache, unsigned stack_class);
void treadle__stack_unreserve(struct stack_cache *cache, unsigned stack_class);
struct stack *treadle__stack_take(struct stack_cache *cache, unsigned stack_class);
void treadle__stack_give(struct stack_cache *cache, struct stack *stack);

ALWAYS_INLINE bool stack_reserve(struct stack_cache *cache, unsigned stack_class) {
    if (likely(cache && stack_class == DEFAULT_STACK_CLASS && cache->spare_reservations > 0)) {
        cache->spare_reservations--;
        return true;
    }
    return treadle__stack_reserve(cache, stack_class);
}

ALWAYS_INLINE void stack_unreserve(struct stack_cache *cache, unsigned stack_class) {
    if (likely(cache && stack_class == DEFAULT_STACK_CLASS &&
               cache->spare_reservations < 2 * RESERVATION_BATCH)) {
        cache->spare_reservations++;
        return;
    }
    treadle__stack_unreserve(cache, stack_class);
}

ALWAYS_INLINE struct stack *stack_take_cached(struct stack_cache *cache, unsigned stack_class) {
    return stack_class == DEFAULT_STACK_CLASS && cache->count > 0 ? cache->stacks[--cache->count]
                                                                  : NULL;
}

/* The caller may still be running on the stack, since nobody else reaches the cache. */
ALWAYS_INLINE bool stack_give_cached(struct stack_cache *cache, struct stack *stack) {
    if (stack->stack_class != DEFAULT_STACK_CLASS || cache->count == cache->capacity) {
        return false;
    }
    cache->stacks[cache->count++] = stack;
    return true;
}

/* Replaces its pages with a new mapping. Nothing runs on it. */
void treadle__stack_remap(struct stack *stack);

void treadle__stack_cache_flush(struct stack_cache *cache);

/* Measuring takes a system call for each slab, so only the survey is made inside the runtime. */
struct stack_survey {
    size_t count, capacity;
    struct surveyed_slab {
        char *start;
        unsigned stack_class;
    } * slabs;
    size_t reserved, resident; /* bytes */
};

bool treadle__stacks_survey(struct stack_survey *survey); /* false if there is no memory */
void treadle__stacks_measure(struct stack_survey *survey);

/* The sweep: marks the stacks that are warm now, to go if they stay so until the next marking.
 * Returns whether anything is left to release, now or then. */
bool treadle__stacks_mark_unused(void);
bool treadle__stacks_release_one(void); /* false when nothing is due */
void treadle__stacks_release_all(void);

#endif
