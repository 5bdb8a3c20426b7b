/* Small objects for the runtime, which must not call malloc while it holds a P.
 *
 * Objects of one size share a span. Each P keeps a few free ones of each size in its mcache, and
 * trades them with the spans in batches. Whoever has no P passes a NULL cache. */
#ifndef TREADLE_MEM_MCACHE_H
#define TREADLE_MEM_MCACHE_H

#include "os/base.h"

enum {
    /* Goroutine records have spans of their own, so that they can be listed. Freeing an object
     * does not write to it, and one that was never used is zero. */
    RECORD_CLASS = 0,
    RECORD_SIZE = 128,

    SMALLEST_CLASS = 1, /* each further class is twice as big */
    SMALLEST_OBJECT_LOG2 = 6,
    OBJECT_CLASSES = 10,
    MAGAZINE_SIZE = 64,
};

struct magazine {
    unsigned count;
    void *objects[MAGAZINE_SIZE];
};

struct mcache {
    struct magazine magazines[OBJECT_CLASSES];
};

void *treadle__mcache_refill(struct mcache *cache, unsigned object_class);
void treadle__mcache_overflow(struct mcache *cache, unsigned object_class, void *object);

ALWAYS_INLINE void *mcache_take(struct mcache *cache, unsigned object_class) {
    if (likely(cache && cache->magazines[object_class].count > 0)) {
        struct magazine *magazine = &cache->magazines[object_class];
        return magazine->objects[--magazine->count];
    }
    return treadle__mcache_refill(cache, object_class);
}

ALWAYS_INLINE void mcache_give(struct mcache *cache, unsigned object_class, void *object) {
    if (likely(cache && cache->magazines[object_class].count < MAGAZINE_SIZE)) {
        struct magazine *magazine = &cache->magazines[object_class];
        magazine->objects[magazine->count++] = object;
        return;
    }
    treadle__mcache_overflow(cache, object_class, object);
}

/* Any size, aligned to a cache line and not zeroed. NULL if there is no memory. */
void *treadle__alloc(struct mcache *cache, size_t size);
void treadle__free(struct mcache *cache, void *object, size_t size);

void treadle__mcache_flush(struct mcache *cache);

/* Visits every goroutine record, in use or not. No span comes or goes meanwhile, so `visit` must
 * not allocate records. */
void treadle__for_each_record(void (*visit)(void *record, void *arg), void *arg);

/* The sweep: marks the spans that are empty now, to go if they stay so until the next marking.
 * Returns whether there are any. */
bool treadle__spans_mark_unused(void);
bool treadle__spans_release_one(void); /* false when none is due */
void treadle__spans_release_all(void);

#endif
