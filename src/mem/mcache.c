#include "mem/mcache.h"

#include <string.h>

#include "os/list.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/sanitizer.h"

enum {
    SPAN_SIZE = 256 * 1024, /* and its alignment, so that an object's address leads to its span */
    BITMAP_WORDS = (SPAN_SIZE >> SMALLEST_OBJECT_LOG2) / 64,
    BATCH = MAGAZINE_SIZE / 2,
    LARGEST_OBJECT = 1 << (SMALLEST_OBJECT_LOG2 + OBJECT_CLASSES - SMALLEST_CLASS - 1),
};

/* It fills the span's first slots. A bitmap hands objects out in address order, without touching
 * them. */
struct span {
    struct link among_all;
    struct link among_available; /* in `partial` or `empty`, unless it is full */
    unsigned used;
    unsigned slots_ever_used; /* none after them has been */
    unsigned first_free_word; /* none is free before it */
    uint64_t free[BITMAP_WORDS];
};

struct pool {
    alignas(CACHE_LINE) struct spinlock lock;
    struct list partial, empty;
    size_t empty_count;
    size_t unused; /* the lowest `empty_count` since the last marking */
    size_t due;    /* how many the sweep may release */
};

static struct pool pools[OBJECT_CLASSES];

/* Turns go in order, since a listing is long, and a collector may make one after another. */
static struct {
    _Atomic unsigned turns_taken, turn;
    struct list spans[OBJECT_CLASSES];
} listing;

void treadle__listing_begin(void) {
    lock_order_enter(RANK_LISTING);
    unsigned own_turn = atomic_fetch_add(&listing.turns_taken, 1);
    for (unsigned attempts = 0; load_acquire(&listing.turn) != own_turn;) {
        treadle__back_off(&attempts);
    }
}

void treadle__listing_end(void) {
    lock_order_leave(RANK_LISTING);
    atomic_fetch_add(&listing.turn, 1);
}

static unsigned size_log2(unsigned object_class) {
    if (object_class < SMALLEST_CLASS) {
        return object_class == RECORD_CLASS ? ceil_log2(RECORD_SIZE) : SMALLEST_OBJECT_LOG2;
    }
    return SMALLEST_OBJECT_LOG2 + object_class - SMALLEST_CLASS;
}

static unsigned class_of(size_t size) {
    return SMALLEST_CLASS +
           (size <= 1U << SMALLEST_OBJECT_LOG2 ? 0 : ceil_log2(size) - SMALLEST_OBJECT_LOG2);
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

static struct span *span_new(unsigned object_class) {
    struct span *span = treadle__os_map_aligned(SPAN_SIZE);
    if (!span) {
        return NULL;
    }
    unsigned shift = size_log2(object_class);
    for (size_t slot = first_offset(shift) >> shift; slot < (size_t)SPAN_SIZE >> shift; slot++) {
        mark_free(span, slot);
    }
    treadle__listing_begin();
    list_push_back(&listing.spans[object_class], &span->among_all);
    treadle__listing_end();
    return span;
}

static void span_free(unsigned object_class, struct span *span) {
    treadle__listing_begin();
    list_remove(&listing.spans[object_class], &span->among_all);
    treadle__listing_end();
    treadle__os_unmap(span, SPAN_SIZE);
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
static struct span *find_partial(unsigned object_class) {
    struct pool *pool = &pools[object_class];
    if (!list_is_empty(&pool->partial)) {
        return container_of(list_first(&pool->partial), struct span, among_available);
    }
    struct span *span = pop_empty(pool);
    if (!span) {
        spinlock_release(&pool->lock, RANK_SPANS);
        span = span_new(object_class);
        spinlock_acquire(&pool->lock, RANK_SPANS);
        if (!span) {
            return NULL;
        }
    }
    list_push_front(&pool->partial, &span->among_available);
    return span;
}

static unsigned take_objects(unsigned object_class, void **objects, unsigned wanted) {
    struct pool *pool = &pools[object_class];
    unsigned shift = size_log2(object_class);
    unsigned taken = 0;
    spinlock_acquire(&pool->lock, RANK_SPANS);
    struct span *span = find_partial(object_class);
    if (span) {
        unsigned capacity = (unsigned)((SPAN_SIZE - first_offset(shift)) >> shift);
        for (; taken < wanted && span->used < capacity; span->used++) {
            while (span->free[span->first_free_word] == 0) {
                span->first_free_word++;
            }
            uint64_t *word = &span->free[span->first_free_word];
            size_t slot = (size_t)span->first_free_word * 64 + (size_t)__builtin_ctzll(*word);
            *word &= *word - 1;
            span->slots_ever_used = (unsigned)max_i64(span->slots_ever_used, (int64_t)slot + 1);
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

/* Only a new mapping makes ThreadSanitizer forget who used the memory. */
static bool is_mapped_alone(size_t size) {
    return size > LARGEST_OBJECT || UNDER_TSAN;
}

void *treadle__alloc(struct mcache *cache, size_t size) {
    return is_mapped_alone(size) ? treadle__os_map(size) : mcache_take(cache, class_of(size));
}

void treadle__free(struct mcache *cache, void *object, size_t size) {
    if (is_mapped_alone(size)) {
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

bool treadle__find_object(unsigned object_class, bool (*visit)(void *object, void *arg),
                          void *arg) {
    const struct list *all = &listing.spans[object_class];
    unsigned shift = size_log2(object_class);
    for (struct link *link = list_first(all); link; link = list_next(all, link)) {
        struct span *span = container_of(link, struct span, among_all);
        size_t end = peek(&span->used) > 0 ? (size_t)peek(&span->slots_ever_used) << shift : 0;
        for (size_t offset = first_offset(shift); offset < end; offset += (size_t)1 << shift) {
            if (visit((char *)span + offset, arg)) {
                return true;
            }
        }
    }
    return false;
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
        }
        spinlock_release(&pool->lock, RANK_SPANS);
        if (span) {
            span_free((unsigned)(pool - pools), span);
            return true;
        }
    }
    return false;
}

void treadle__spans_release_all(void) {
    for (unsigned object_class = 0; object_class < OBJECT_CLASSES; object_class++) {
        for (struct link *link; (link = list_first(&listing.spans[object_class]));) {
            span_free(object_class, container_of(link, struct span, among_all));
        }
    }
    memset(pools, 0, sizeof pools);
}
