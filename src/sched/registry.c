#include "sched/registry.h"

#include <errno.h>

#include "os/memory.h"

enum { BLOCK_NUMBERS = 1 << 16 }; /* so most programs have one, and touch a page of it */

struct block {
    struct block *_Atomic next;
    atomic_bool is_claimed[BLOCK_NUMBERS];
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

/* NULL if there is no memory, which cannot be once it has succeeded. */
static atomic_bool *flag_of(int fd) {
    struct block *block = follow_or_add(&first_block);
    for (; block && fd >= BLOCK_NUMBERS; fd -= BLOCK_NUMBERS) {
        block = follow_or_add(&block->next);
    }
    return block ? &block->is_claimed[fd] : NULL;
}

int treadle__registry_claim(int fd) {
    atomic_bool *is_claimed = flag_of(fd);
    if (!is_claimed) {
        return -ENOMEM;
    }
    return atomic_exchange(is_claimed, true) ? -EEXIST : 0;
}

void treadle__registry_release(int fd) {
    store_release(flag_of(fd), false);
}

void treadle__registry_free(void) {
    for (struct block *block = atomic_exchange(&first_block, NULL), *next; block; block = next) {
        next = load_relaxed(&block->next);
        treadle__os_unmap(block, sizeof *block);
    }
}
