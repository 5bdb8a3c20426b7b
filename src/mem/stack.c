#include "mem/stack.h"

#include <string.h>

#include "mem/guard.h"
#include "mem/mcache.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/sanitizer.h"

enum {
    MOST_SLOTS = 64,
    SLAB_SIZE_GOAL = 32 * 1024 * 1024,
    CACHE_BATCH = STACK_CACHE_SIZE / 2,

    /* Tops a whole number of pages apart would all compete for the same few cache sets. */
    COLOURS = 8,
    COLOUR_STEP = 3 * CACHE_LINE,
};

struct slab {
    struct link among_all;
    struct link among_available; /* in `partial` or `unused`, unless no slot is cold */
    char *start;
    uint64_t cold;                /* a bit for each slot */
    _Atomic uint64_t with_region; /* slots that have a guard region */
};

struct pool {
    alignas(CACHE_LINE) struct spinlock lock;
    size_t slots, reservations;
    struct stack *warm;
    size_t warm_count;
    struct list all, partial, unused;

    /* For the sweep: extremes since the last marking, and what that marking allows. */
    size_t fewest_warm, most_reservations;
    size_t warm_due, slots_to_keep;
};

static struct pool pools[STACK_CLASSES];

/* The extra page holds the header and the colour, so that the whole size is usable. */
static size_t slot_size(unsigned stack_class) {
    return GUARD_SIZE + round_up(stack_class_size(stack_class) + 1, treadle__os_page_size());
}

static size_t slots_per_slab(unsigned stack_class) {
    return (size_t)max_i64(1,
                           min_i64(MOST_SLOTS, (int64_t)(SLAB_SIZE_GOAL / slot_size(stack_class))));
}

static size_t slab_size(unsigned stack_class) {
    return slots_per_slab(stack_class) * slot_size(stack_class);
}

static uint64_t all_slots(unsigned stack_class) {
    return UINT64_MAX >> (MOST_SLOTS - slots_per_slab(stack_class));
}

static bool add_slabs(unsigned stack_class, size_t count) {
    struct pool *pool = &pools[stack_class];
    size_t size = slab_size(stack_class);
    char *start = treadle__os_map_stacks(count * size);
    if (!start) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct slab *slab = treadle__alloc(NULL, sizeof *slab);
        if (!slab) {
            treadle__os_unmap(start + i * size, (count - i) * size);
            return i > 0;
        }
        *slab = (struct slab){.start = start + i * size, .cold = all_slots(stack_class)};
        spinlock_acquire(&pool->lock, RANK_STACKS);
        list_push_back(&pool->all, &slab->among_all);
        list_push_back(&pool->unused, &slab->among_available);
        pool->slots += slots_per_slab(stack_class);
        spinlock_release(&pool->lock, RANK_STACKS);
    }
    return true;
}

static bool reserve_slots(unsigned stack_class, size_t count) {
    struct pool *pool = &pools[stack_class];
    for (;;) {
        spinlock_acquire(&pool->lock, RANK_STACKS);
        size_t slots = pool->slots;
        bool enough = pool->reservations + count <= slots;
        if (enough) {
            pool->reservations += count;
            if (pool->reservations > pool->most_reservations) {
                pool->most_reservations = pool->reservations;
            }
        }
        spinlock_release(&pool->lock, RANK_STACKS);
        if (enough) {
            return true;
        }
        size_t growth = slots / slots_per_slab(stack_class) / 4;
        if (!(growth > 1 && add_slabs(stack_class, growth)) && !add_slabs(stack_class, 1)) {
            return false;
        }
    }
}

static void unreserve_slots(unsigned stack_class, size_t count) {
    struct pool *pool = &pools[stack_class];
    spinlock_acquire(&pool->lock, RANK_STACKS);
    pool->reservations -= count;
    spinlock_release(&pool->lock, RANK_STACKS);
}

bool treadle__stack_reserve(struct stack_cache *cache, unsigned stack_class) {
    if (cache && stack_class == DEFAULT_STACK_CLASS &&
        reserve_slots(stack_class, RESERVATION_BATCH + 1)) {
        cache->spare_reservations += RESERVATION_BATCH;
        return true;
    }
    return reserve_slots(stack_class, 1);
}

void treadle__stack_unreserve(struct stack_cache *cache, unsigned stack_class) {
    size_t count = 1;
    if (cache && stack_class == DEFAULT_STACK_CLASS &&
        cache->spare_reservations >= RESERVATION_BATCH) {
        cache->spare_reservations -= RESERVATION_BATCH;
        count += RESERVATION_BATCH;
    }
    unreserve_slots(stack_class, count);
}

static struct stack *pop_warm(struct pool *pool) {
    struct stack *stack = pool->warm;
    if (stack) {
        pool->warm = stack->next_warm;
        if (--pool->warm_count < pool->fewest_warm) {
            pool->fewest_warm = pool->warm_count;
        }
    }
    return stack;
}

static void give_warm(unsigned stack_class, struct stack *const *stacks, size_t count) {
    struct pool *pool = &pools[stack_class];
    spinlock_acquire(&pool->lock, RANK_STACKS);
    for (size_t i = 0; i < count; i++) {
        stacks[i]->next_warm = pool->warm;
        pool->warm = stacks[i];
    }
    pool->warm_count += count;
    spinlock_release(&pool->lock, RANK_STACKS);
}

/* Slabs in use fill up first, so that the others can be unmapped. */
static struct slab *pop_cold(struct pool *pool, unsigned *slot) {
    if (list_is_empty(&pool->partial)) {
        struct link *unused = list_pop_front(&pool->unused);
        if (!unused) {
            return NULL;
        }
        list_push_back(&pool->partial, unused);
    }
    struct slab *slab = container_of(list_first(&pool->partial), struct slab, among_available);
    *slot = (unsigned)__builtin_ctzll(slab->cold);
    slab->cold &= slab->cold - 1;
    if (!slab->cold) {
        list_remove(&pool->partial, &slab->among_available);
    }
    return slab;
}

static struct stack *header_of(unsigned stack_class, const struct slab *slab, unsigned slot) {
    char *end = slab->start + (slot + 1) * slot_size(stack_class);
    return (struct stack *)(void *)(end - (size_t)(slot % COLOURS) * COLOUR_STEP) - 1;
}

static struct stack *warm_up(unsigned stack_class, struct slab *slab, unsigned slot) {
    char *start = slab->start + slot * slot_size(stack_class);
    struct stack *stack = header_of(stack_class, slab, slot);
    /* This write must precede any mprotect: the pieces of a mapping that is split before it is
     * first touched never merge again. */
    *stack = (struct stack){.context = stack,
                            .stack_class = (uint8_t)stack_class,
                            .slab = slab,
                            .bottom = start + GUARD_SIZE};
    stack->valgrind_id = treadle__valgrind_add_stack(stack->bottom, stack);
    uint64_t bit = UINT64_C(1) << slot;
    if (treadle__guard_adopt(stack, load_relaxed(&slab->with_region) & bit)) {
        atomic_fetch_or(&slab->with_region, bit);
    }
    return stack;
}

struct stack *treadle__stack_take(struct stack_cache *cache, unsigned stack_class) {
    struct stack *stack = cache ? stack_take_cached(cache, stack_class) : NULL;
    struct pool *pool = &pools[stack_class];
    for (unsigned attempts = 0; !stack;) {
        unsigned slot = 0;
        spinlock_acquire(&pool->lock, RANK_STACKS);
        stack = pop_warm(pool);
        struct slab *slab = stack ? NULL : pop_cold(pool, &slot);
        while (cache && stack_class == DEFAULT_STACK_CLASS && pool->warm &&
               cache->count < cache->capacity / 2) {
            cache->stacks[cache->count++] = pop_warm(pool);
        }
        spinlock_release(&pool->lock, RANK_STACKS);
        if (slab) {
            stack = warm_up(stack_class, slab, slot);
        } else if (!stack) {
            treadle__back_off(&attempts); /* the sweep has the last free slot in hand */
        }
    }
    return stack;
}

void treadle__stack_give(struct stack_cache *cache, struct stack *stack) {
    if (cache && stack->stack_class == DEFAULT_STACK_CLASS) {
        if (cache->count == STACK_CACHE_SIZE) {
            cache->count -= CACHE_BATCH;
            give_warm(DEFAULT_STACK_CLASS, &cache->stacks[cache->count], CACHE_BATCH);
        } else if (!cache->capacity && reserve_slots(DEFAULT_STACK_CLASS, STACK_CACHE_SIZE)) {
            cache->capacity = STACK_CACHE_SIZE;
        }
        if (stack_give_cached(cache, stack)) {
            return;
        }
    }
    give_warm(stack->stack_class, &stack, 1);
}

void treadle__stack_remap(struct stack *stack) {
    treadle__guard_abandon(stack); /* which takes it out of any list */
    struct stack header = *stack;
    treadle__os_remap(header.bottom, slot_size(header.stack_class) - GUARD_SIZE);
    *stack = header;
    size_t slot = (size_t)(header.bottom - header.slab->start) / slot_size(header.stack_class);
    store_relaxed(&stack->may_lack_guard, !(load_relaxed(&header.slab->with_region) >> slot & 1U));
}

void treadle__stack_cache_flush(struct stack_cache *cache) {
    give_warm(DEFAULT_STACK_CLASS, cache->stacks, cache->count);
    unreserve_slots(DEFAULT_STACK_CLASS, cache->capacity + cache->spare_reservations);
    cache->count = cache->capacity = cache->spare_reservations = 0;
}

static void survey_class(struct stack_survey *survey, unsigned stack_class) {
    struct pool *pool = &pools[stack_class];
    spinlock_acquire(&pool->lock, RANK_STACKS);
    survey->reserved += pool->slots * slot_size(stack_class);
    for (struct link *link = list_first(&pool->all); link && survey->count < survey->capacity;
         link = list_next(&pool->all, link)) {
        const struct slab *slab = container_of(link, struct slab, among_all);
        if (slab->cold != all_slots(stack_class)) {
            survey->slabs[survey->count++] = (struct surveyed_slab){slab->start, stack_class};
        }
    }
    spinlock_release(&pool->lock, RANK_STACKS);
}

bool treadle__stacks_survey(struct stack_survey *survey) {
    *survey = (struct stack_survey){.capacity = 1};
    for (unsigned stack_class = 0; stack_class < STACK_CLASSES; stack_class++) {
        survey->capacity += 2 * peek(&pools[stack_class].slots) / slots_per_slab(stack_class);
    }
    survey->slabs = treadle__os_map(survey->capacity * sizeof *survey->slabs);
    for (unsigned stack_class = 0; survey->slabs && stack_class < STACK_CLASSES; stack_class++) {
        survey_class(survey, stack_class);
    }
    return survey->slabs;
}

void treadle__stacks_measure(struct stack_survey *survey) {
    for (size_t i = 0; i < survey->count; i++) {
        unsigned stack_class = survey->slabs[i].stack_class;
        survey->resident += treadle__os_resident(survey->slabs[i].start, slab_size(stack_class));
    }
    treadle__os_unmap(survey->slabs, survey->capacity * sizeof *survey->slabs);
}

static bool has_surplus_slab(unsigned stack_class, size_t slots_to_keep) {
    const struct pool *pool = &pools[stack_class];
    return !list_is_empty(&pool->unused) &&
           pool->slots >= slots_to_keep + slots_per_slab(stack_class);
}

bool treadle__stacks_mark_unused(void) {
    bool any = false;
    for (unsigned stack_class = 0; stack_class < STACK_CLASSES; stack_class++) {
        struct pool *pool = &pools[stack_class];
        spinlock_acquire(&pool->lock, RANK_STACKS);
        pool->warm_due = pool->fewest_warm;
        pool->fewest_warm = pool->warm_count;
        pool->slots_to_keep = pool->most_reservations;
        pool->most_reservations = pool->reservations;
        any |= pool->warm_count > 0 || has_surplus_slab(stack_class, pool->reservations);
        spinlock_release(&pool->lock, RANK_STACKS);
    }
    return any;
}

static void cool_down(struct stack *stack) {
    unsigned stack_class = stack->stack_class;
    struct slab *slab = stack->slab;
    char *bottom = stack->bottom;
    treadle__valgrind_remove_stack(stack->valgrind_id);
    treadle__guard_abandon(stack);
    treadle__os_discard(bottom, slot_size(stack_class) - GUARD_SIZE);

    struct pool *pool = &pools[stack_class];
    spinlock_acquire(&pool->lock, RANK_STACKS);
    if (!slab->cold) {
        list_push_back(&pool->partial, &slab->among_available);
    }
    slab->cold |= UINT64_C(1) << ((size_t)(bottom - slab->start) / slot_size(stack_class));
    if (slab->cold == all_slots(stack_class)) {
        list_remove(&pool->partial, &slab->among_available);
        list_push_front(&pool->unused, &slab->among_available);
    }
    spinlock_release(&pool->lock, RANK_STACKS);
}

/* Only unmapping frees page tables, so slabs that were used go before those that never were. */
static bool release_one_of(unsigned stack_class) {
    struct pool *pool = &pools[stack_class];
    struct stack *stack = NULL;
    struct slab *slab = NULL;
    spinlock_acquire(&pool->lock, RANK_STACKS);
    if (pool->warm_due > 0 && pool->fewest_warm > 0) {
        pool->warm_due--;
        stack = pop_warm(pool);
    } else if (has_surplus_slab(stack_class, pool->slots_to_keep) &&
               has_surplus_slab(stack_class, pool->most_reservations)) {
        slab = container_of(list_pop_front(&pool->unused), struct slab, among_available);
        list_remove(&pool->all, &slab->among_all);
        pool->slots -= slots_per_slab(stack_class);
    }
    spinlock_release(&pool->lock, RANK_STACKS);
    if (stack) {
        cool_down(stack);
    } else if (slab) {
        treadle__os_unmap(slab->start, slab_size(stack_class));
        treadle__free(NULL, slab, sizeof *slab);
    }
    return stack || slab;
}

bool treadle__stacks_release_one(void) {
    for (unsigned stack_class = 0; stack_class < STACK_CLASSES; stack_class++) {
        if (release_one_of(stack_class)) {
            return true;
        }
    }
    return false;
}

static void forget_stacks(unsigned stack_class, const struct slab *slab) {
    for (unsigned slot = 0; treadle__is_under_valgrind() && slot < slots_per_slab(stack_class);
         slot++) {
        if (!(slab->cold >> slot & 1U)) {
            treadle__valgrind_remove_stack(header_of(stack_class, slab, slot)->valgrind_id);
        }
    }
}

void treadle__stacks_release_all(void) {
    for (unsigned stack_class = 0; stack_class < STACK_CLASSES; stack_class++) {
        struct pool *pool = &pools[stack_class];
        for (struct link *link; (link = list_pop_front(&pool->all));) {
            struct slab *slab = container_of(link, struct slab, among_all);
            forget_stacks(stack_class, slab);
            treadle__os_unmap(slab->start, slab_size(stack_class));
            treadle__free(NULL, slab, sizeof *slab);
        }
        memset(pool, 0, sizeof *pool);
    }
}
