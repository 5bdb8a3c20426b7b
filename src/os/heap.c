#include "os/heap.h"

#include <stdlib.h>

static void *allocate_first(size_t size) {
    store_relaxed(&treadle__heap.allocate, malloc);
    return malloc(size);
}

struct heap treadle__heap = {.allocate = allocate_first, .free = free};

bool treadle__heap_replace(void *(*allocate)(size_t size), void (*release)(void *memory)) {
    void *(*unused)(size_t) = allocate_first;
    if (!atomic_compare_exchange_strong(&treadle__heap.allocate, &unused, allocate)) {
        return false;
    }
    treadle__heap.free = release;
    treadle__heap.is_scanned = true;
    return true;
}
