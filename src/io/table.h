/* The records behind handles. A record is reused but never moved, and its memory goes only at a
 * shutdown, so any id, however stale, leads to a latch that is safe to take during a visit. */
#ifndef TREADLE_IO_TABLE_H
#define TREADLE_IO_TABLE_H

#include "io/handle.h"
#include "sched/latch.h"

/* Everything is guarded by the latch. handle.c has the protocol. */
struct handle {
    alignas(CACHE_LINE) struct latch latch;
    bool trusts_short_reads;
    uint64_t id; /* 0 once closed */
    bool ready[2];
    bool turn_taken[2];
    _Atomic uint32_t attempts; /* a closer reads it without the latch */
    struct list awaiting_readiness[2];
    struct resource resource; /* constant from opening until the last borrower has left */
    struct list awaiting_turn[2];
    uint32_t borrowers;
    int polled_fd;
    uint32_t polled_events; /* 0 while the poller does not know it */
    uint32_t next_free;     /* under the table's lock */
    uint32_t index;
};

static_assert(sizeof(struct handle) == 2 * (size_t)CACHE_LINE, "a wake-up prefetches two lines");

enum { CHUNK_BITS = 12, CHUNK_RECORDS = 1 << CHUNK_BITS, CHUNKS = 1 << (INDEX_BITS - CHUNK_BITS) };

INTERNAL struct handle *_Atomic treadle__handle_chunks[CHUNKS];

/* The record that an id would have, or NULL. */
ALWAYS_INLINE struct handle *record_of(uint64_t id) {
    struct handle *chunk = load_acquire(&treadle__handle_chunks[(id >> CHUNK_BITS) % CHUNKS]);
    return likely(chunk) ? &chunk[id % CHUNK_RECORDS] : NULL;
}

/* These are called inside the runtime. A new id is 0 if there is no memory. */
uint64_t treadle__table_take(enum kind kind);
void treadle__table_put(struct handle *handle);

/* During a visit: has the next shutdown free the table, or take open handles off the poller. */
void treadle__table_tidy_at_shutdown(void);

#endif
