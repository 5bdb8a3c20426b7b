#include "sched/registry.h"

#include "os/memory.h"

enum { BLOCK_NUMBERS = 1 << 16 }; /* so most programs have one, and touch a page of it */

struct block {
    struct block *_Atomic next;
    struct registration numbers[BLOCK_NUMBERS];
};

static struct block *_Atomic first_block;

static struct block *follow_or_add(struct block *_Atomic *link) {
    struct block *block = load_acquire(link);
    if (likely(block)) {
        return block;
    }
    struct block *fresh = treadle__os_map(sizeof *fresh);
    if (!fresh || atomic_compare_exchange_strong(link, &block, fresh)) {
        return fresh;
    }
    treadle__os_unmap(fresh, sizeof *fresh);
    return block;
}

struct registration *treadle__registration_of(int fd) {
    struct block *block = follow_or_add(&first_block);
    for (; block && fd >= BLOCK_NUMBERS; fd -= BLOCK_NUMBERS) {
        block = follow_or_add(&block->next);
    }
    return block ? &block->numbers[fd] : NULL;
}

void treadle__registry_free(void) {
    for (struct block *block = atomic_exchange(&first_block, NULL), *next; block; block = next) {
        next = load_relaxed(&block->next);
        treadle__os_unmap(block, sizeof *block);
    }
}
