#include "io/table.h"

#include "os/file.h"
#include "os/memory.h"
#include "sched/loan.h"
#include "sched/runtime.h"

static_assert(KIND_WATCH < (1 << KIND_BITS) - 1, "the poller reserves the token of all ones");

static const size_t CHUNK_SIZE = CHUNK_RECORDS * sizeof(struct handle);

struct handle *_Atomic treadle__handle_chunks[CHUNKS];

/* The lock is taken to open and to close, but never to read or write. */
static struct {
    struct spinlock lock;
    uint32_t made;       /* records that have ever been used */
    uint32_t free_count; /* of those */
    uint32_t first_free;
    uint64_t serial; /* it outlives a shutdown, so that ids from before stay stale */
} table;

static bool make_record(uint32_t *index) {
    if (table.made == CHUNKS * CHUNK_RECORDS) {
        return false;
    }
    if (table.made % CHUNK_RECORDS == 0) {
        struct handle *chunk = treadle__os_map(CHUNK_SIZE);
        if (!chunk) {
            return false;
        }
        store_release(&treadle__handle_chunks[table.made / CHUNK_RECORDS], chunk);
    }
    *index = table.made++;
    record_of(*index)->index = *index;
    return true;
}

uint64_t treadle__table_take(enum kind kind) {
    uint64_t id = 0;
    spinlock_acquire(&table.lock, RANK_LEAF);
    uint32_t index = table.first_free;
    bool recycles = table.free_count > 0;
    if (recycles) {
        table.first_free = record_of(index)->next_free;
        table.free_count--;
    }
    if (recycles || make_record(&index)) {
        id = ((++table.serial << KIND_BITS | kind) << INDEX_BITS) | index;
    }
    spinlock_release(&table.lock, RANK_LEAF);
    return id;
}

void treadle__table_put(struct handle *handle) {
    spinlock_acquire(&table.lock, RANK_LEAF);
    handle->next_free = table.first_free;
    table.first_free = handle->index;
    table.free_count++;
    spinlock_release(&table.lock, RANK_LEAF);
}

/* An open handle joins the next runtime's poller when it first has to wait. */
static void forget_poller(struct machine *m, struct handle *handle) {
    latch_acquire(m, &handle->latch, RANK_OBJECT);
    if (handle->polled_events && handle->polled_fd != handle->resource.fd) {
        treadle__os_close(handle->polled_fd);
    }
    handle->polled_events = 0;
    latch_release(m, &handle->latch, RANK_OBJECT);
}

static void tidy(void) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    spinlock_acquire(&table.lock, RANK_LEAF);
    if (table.free_count == table.made) {
        for (uint32_t i = 0; i < table.made; i += CHUNK_RECORDS) {
            treadle__os_unmap(record_of(i), CHUNK_SIZE);
            store_relaxed(&treadle__handle_chunks[i / CHUNK_RECORDS], NULL);
        }
        table.made = table.free_count = 0;
    }
    uint32_t kept = table.made;
    spinlock_release(&table.lock, RANK_LEAF);
    for (uint32_t i = 0; i < kept; i++) {
        forget_poller(m, record_of(i));
    }
    leave(m);
}

void treadle__table_tidy_at_shutdown(void) {
    static struct shutdown_hook hook = {.run = tidy};
    treadle__on_shutdown(&hook);
}
