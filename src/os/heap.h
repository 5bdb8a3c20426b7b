/* Memory for objects that outlive a shutdown, and may hold the program's pointers: malloc's, or a
 * collector's. It must be used outside the runtime. */
#ifndef TREADLE_OS_HEAP_H
#define TREADLE_OS_HEAP_H

#include "os/keep_errno.h"
#include "os/sanitizer.h"

struct heap {
    void *(*_Atomic allocate)(size_t size);
    void (*free)(void *memory);
    bool is_scanned; /* by a collector, so a stale pointer in it keeps garbage alive */
};

INTERNAL struct heap treadle__heap;

/* False if it has been used. */
bool treadle__heap_replace(void *(*allocate)(size_t size), void (*release)(void *memory));

static inline void *heap_alloc(size_t size) {
    KEEP_ERRNO;
    race_ignore_accesses(true);
    void *memory = load_relaxed(&treadle__heap.allocate)(size);
    race_ignore_accesses(false);
    return memory;
}

static inline void heap_free(void *memory) {
    race_ignore_accesses(true);
    treadle__heap.free(memory);
    race_ignore_accesses(false);
}

#endif
