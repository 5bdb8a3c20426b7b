#include "mem/mcache.h"

#include <string.h>

#include "os/list.h"
#include "os/lock.h"
#include "os/memory.h"

enum {
    SPAN_SIZE = 256 * 1024, /* and its alignment, so that an object's address leads to its span */
    BITMAP_WORDS = (SPAN_SIZE >> SMALLEST_OBJECT_LOG2) / 64,
    BATCH = MAGAZINE_SIZE / 2,
    LARGEST_OBJECT = 1 << (SMALLEST_OBJECT_LOG2 + OBJECT_CLASSES - 2),
};

/* It fills the span's first slots. A bitmap hands objects out in address order, without touching
 * them. */
struct span {
    struct link among_all;
    struct link among_available; /* in `partial` or `empty`, unless it is full */
    unsigned used;
    unsigned first_free_word; /* none is free before it */
    uint64_t free[BITMAP_WORDS];
};

struct pool {
    alignas(CACHE_LINE) struct spinlock lock;
    struct list all, partial, empty;
    size_t empty_count;
    size_t unused; /* the lowest `empty_count` since the last marking */
    size_t due;    /* how many the sweep may release */
};

static struct pool pools[OBJECT_CLASSES];

static unsigned size_log2(unsigned object_class) {
    return object_class == RECORD_CLASS ? ceil_log2(RECORD_SIZE)
                                        : SMALLEST_OBJECT_LOG2 + object_class - 1;
}

static unsigned class_of(size_t size) {
    return size <= 1U << SMALLEST_OBJECT_LOG2 ? 1 : ceil_log2(size) - SMALLEST_OBJECT_LOG2 + 1;
}

static size_t first_offset(unsigned shift) {
    return round_up(sizeof(struct span), (size_t)1 << shift);
}

static void mark_free(struct span *span, size_t slot) {
    span->free[slot / 64] |= UINT64_C(1) << (slot % 64);
    if (slot / 64 < span->first_free_word) {
        span->first_free_word = (unsigned)(slot / 64);
    }
}

static struct span *span_new(unsigned shift) {
    struct span *span = treadle__os_map_aligned(SPAN_SIZE);
    for (size_t slot = first_offset(shift) >> shift; span && slot < (size_t)SPAN_SIZE >> shift;
         slot++) {
        mark_free(span, slot);
    }
    return span;
}

static struct span *pop_empty(struct pool *pool) {
    struct link *link = list_pop_front(&pool->empty);
    if (!link) {
        return NULL;
    }
    pool->empty_count--;
    pool->unused = pool->unused < pool->empty_count ? pool->unused : pool->empty_count;
    pool->due = pool->due < pool->empty_count ? pool->due : pool->empty_count;
    return container_of(link, struct span, among_available);
}

/* Drops the pool's lock if it has to map a span. */
static struct span *find_partial(struct pool *pool, unsigned shift) {
    if (!list_is_empty(&pool->partial)) {
        return container_of(list_first(&pool->partial), struct span, among_available);
    }
    struct span *span = pop_empty(pool);
    if (!span) {
        spinlock_release(&pool->lock, RANK_SPANS);
        span = span_new(shift);
        spinlock_acquire(&pool->lock, RANK_SPANS);
        if (!span) {
            return NULL;
        }
        list_push_back(&pool->all, &span->among_all);
    }
    list_push_front(&pool->partial, &span->among_available);
    return span;
}

static unsigned take_objects(unsigned object_class, void **objects, unsigned wanted) {
    struct pool *pool = &pools[object_class];
    unsigned shift = size_log2(object_class);
    unsigned taken = 0;
    spinlock_acquire(&pool->lock, RANK_SPANS);
    struct span *span = find_partial(pool, shift);
    if (span) {
        unsigned capacity = (unsigned)((SPAN_SIZE - first_offset(shift)) >> shift);
        for (; taken < wanted && span->used < capacity; span->used++) {
            while (span->free[span->first_free_word] == 0) {
                span->first_free_word++;
            }
            uint64_t *word = &span->free[span->first_free_word];
            size_t slot = (size_t)span->first_free_word * 64 + (size_t)__builtin_ctzll(*word);
            *word &= *word - 1;
            objects[taken++] = (char *)span + (slot << shift);
        }
        if (span->used == capacity) {
            list_remove(&pool->partial, &span->among_available);
        }
    }
    spinlock_release(&pool->lock, RANK_SPANS);
    return taken;
}

static void give_objects(unsigned object_class, void *const *objects, unsigned count) {
    struct pool *pool = &pools[object_class];
    unsigned shift = size_log2(object_class);
    spinlock_acquire(&pool->lock, RANK_SPANS);
    for (unsigned i = 0; i < count; i++) {
        size_t offset = (uintptr_t)objects[i] % SPAN_SIZE;
        struct span *span = (void *)((char *)objects[i] - offset);
        mark_free(span, offset >> shift);
        if (!span->among_available.next) {
            list_push_back(&pool->partial, &span->among_available);
        }
        if (--span->used == 0) {
            list_remove(&pool->partial, &span->among_available);
            list_push_front(&pool->empty, &span->among_available);
            pool->empty_count++;
        }
    }
    spinlock_release(&pool->lock, RANK_SPANS);
}

void *treadle__mcache_refill(struct mcache *cache, unsigned object_class) {
    void *objects[BATCH];
    unsigned count = take_objects(object_class, objects, cache ? BATCH : 1);
    if (cache) { /* highest address deepest, so that they are used in ascending order */
        struct magazine *magazine = &cache->magazines[object_class];
        while (count > 1) {
            magazine->objects[magazine->count++] = objects[--count];
        }
    }
    return count ? objects[0] : NULL;
}

void treadle__mcache_overflow(struct mcache *cache, unsigned object_class, void *object) {
    if (!cache) {
        give_objects(object_class, &object, 1);
        return;
    }
    struct magazine *magazine = &cache->magazines[object_class];
    magazine->count -= BATCH;
    give_objects(object_class, &magazine->objects[magazine->count], BATCH);
    magazine->objects[magazine->count++] = object;
}

void *treadle__alloc(struct mcache *cache, size_t size) {
    return size > LARGEST_OBJECT ? treadle__os_map(size) : mcache_take(cache, class_of(size));
}

void treadle__free(struct mcache *cache, void *object, size_t size) {
    if (size > LARGEST_OBJECT) {
        treadle__os_unmap(object, size);
    } else {
        mcache_give(cache, class_of(size), object);
    }
}

void treadle__mcache_flush(struct mcache *cache) {
    for (unsigned object_class = 0; object_class < OBJECT_CLASSES; object_class++) {
        struct magazine *magazine = &cache->magazines[object_class];
        if (magazine->count > 0) {
            give_objects(object_class, magazine->objects, magazine->count);
            magazine->count = 0;
        }
    }
}

void treadle__for_each_record(void (*visit)(void *record, void *arg), void *arg) {
    struct pool *pool = &pools[RECORD_CLASS];
    spinlock_acquire(&pool->lock, RANK_SPANS);
    for (struct link *link = list_first(&pool->all); link; link = list_next(&pool->all, link)) {
        struct span *span = container_of(link, struct span, among_all);
        for (size_t offset = first_offset(size_log2(RECORD_CLASS));
             span->used > 0 && offset < SPAN_SIZE; offset += RECORD_SIZE) {
            visit((char *)span + offset, arg);
        }
    }
    spinlock_release(&pool->lock, RANK_SPANS);
}

bool treadle__spans_mark_unused(void) {
    bool any = false;
    for (struct pool *pool = pools; pool < pools + OBJECT_CLASSES; pool++) {
        spinlock_acquire(&pool->lock, RANK_SPANS);
        pool->due = pool->unused;
        pool->unused = pool->empty_count;
        any |= pool->empty_count > 0;
        spinlock_release(&pool->lock, RANK_SPANS);
    }
    return any;
}

bool treadle__spans_release_one(void) {
    for (struct pool *pool = pools; pool < pools + OBJECT_CLASSES; pool++) {
        spinlock_acquire(&pool->lock, RANK_SPANS);
        struct span *span = NULL;
        if (pool->due > 0) {
            pool->due--;
            span = pop_empty(pool);
            list_remove(&pool->all, &span->among_all);
        }
        spinlock_release(&pool->lock, RANK_SPANS);
        if (span) {
            treadle__os_unmap(span, SPAN_SIZE);
            return true;
        }
    }
    return false;
}

void treadle__spans_release_all(void) {
    for (struct pool *pool = pools; pool < pools + OBJECT_CLASSES; pool++) {
        for (struct link *link; (link = list_pop_front(&pool->all));) {
            treadle__os_unmap(container_of(link, struct span, among_all), SPAN_SIZE);
        }
        memset(pool, 0, sizeof *pool);
    }
}
