/* Small objects for the runtime, which must not call malloc while it holds a P.
 *
 * Objects of one size share a span. Each P keeps a few free ones of each size in its mcache, and
 * trades them with the spans in batches. Whoever has no P passes a NULL cache. */
#ifndef TREADLE_MEM_MCACHE_H
#define TREADLE_MEM_MCACHE_H

#include "os/base.h"

enum {
    /* These have spans of their own, so that they can be listed. Freeing an object does not write
     * to it, and one that was never used is zero. */
    RECORD_CLASS = 0, /* goroutines */
    RECORD_SIZE = 128,
    CALL_CLASS = 1, /* calls that a timer will make, of the smallest size */

    SMALLEST_CLASS = 2, /* each further class is twice as big */
    SMALLEST_OBJECT_LOG2 = 6,
    OBJECT_CLASSES = 11,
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

/* No span comes or goes during a listing, so its maker must not allocate. */
void treadle__listing_begin(void);
void treadle__listing_end(void);

/* During a listing: visits each object, in use or not, until `visit` returns true. Returns whether
 * it did. */
bool treadle__find_object(unsigned object_class, bool (*visit)(void *object, void *arg), void *arg);

/* The sweep: marks the spans that are empty now, to go if they stay so until the next marking.
 * Returns whether there are any. */
bool treadle__spans_mark_unused(void);
bool treadle__spans_release_one(void); /* false when none is due */
void treadle__spans_release_all(void);

#endif
