/* Goroutine-locals. Each goroutine that sets one gets a hash table, keyed by the key's address,
 * whose entries lie in the order of their making. Nothing is shared, so nothing is locked. */
#include <pthread.h>
#include <treadle/group.h>
#include <treadle/local.h>

#include "os/heap.h"
#include "sched/machine.h"

enum { FIRST_CAPACITY = 4, MOST_CAPACITY = 1 << 30 };

/* Chains run from newer to older entries, by their indices plus one. */
struct entry {
    treadle_local *key;
    void *value;
    uint32_t next;
    uint32_t chain; /* the start of the one whose hash is this entry's index */
};

struct locals {
    struct exit_hook hook;
    uint32_t count;
    uint32_t capacity;
    struct entry entries[];
};

static struct locals *locals_of(struct exit_hook *hook) {
    return hook ? container_of(hook, struct locals, hook) : NULL;
}

static uint32_t *chain_for(struct locals *locals, const treadle_local *key) {
    uint64_t hash = (uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    return &locals->entries[hash * locals->capacity >> 32].chain;
}

ALWAYS_INLINE struct entry *find(struct locals *locals, const treadle_local *key) {
    for (uint32_t at = locals ? *chain_for(locals, key) : 0; at;
         at = locals->entries[at - 1].next) {
        if (likely(locals->entries[at - 1].key == key)) {
            return &locals->entries[at - 1];
        }
    }
    return NULL;
}

static void append(struct locals *locals, treadle_local *key, void *value) {
    struct entry *entry = &locals->entries[locals->count++];
    uint32_t *chain = chain_for(locals, key);
    entry->key = key;
    entry->value = value;
    entry->next = *chain;
    *chain = locals->count;
}

/* It destroys one at a time, because a destructor may set locals and so move the table. */
static void destroy_newest(struct exit_hook *hook) {
    struct locals *locals = locals_of(hook);
    struct entry newest = locals->entries[--locals->count];
    *chain_for(locals, newest.key) = newest.next;
    if (locals->count == 0) {
        current_goroutine()->exit_hook = NULL;
        heap_free(locals);
    }
    if (newest.value && newest.key->destroy) {
        treadle_shield(true);
        newest.key->destroy(newest.value);
    }
}

static pthread_key_t thread_key;
static int thread_key_error;

static void end_plain_thread(void *g) {
    goroutine_run_exit_hook(g);
}

static void make_thread_key(void) {
    thread_key_error = pthread_key_create(&thread_key, end_plain_thread);
}

static bool watch_plain_thread(struct goroutine *g) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_thread_key);
    return !thread_key_error && pthread_setspecific(thread_key, g) == 0;
}

static struct locals *grow(struct goroutine *g, struct locals *old) {
    uint32_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    if (capacity > MOST_CAPACITY || (!old && g->id == 0 && !watch_plain_thread(g))) {
        return NULL;
    }
    struct locals *locals = heap_alloc(sizeof *locals + capacity * sizeof(struct entry));
    if (!locals) {
        return NULL;
    }
    *locals = (struct locals){.hook.run = destroy_newest, .capacity = capacity};
    for (uint32_t i = 0; i < capacity; i++) {
        locals->entries[i].chain = 0;
    }
    for (uint32_t i = 0; old && i < old->count; i++) {
        append(locals, old->entries[i].key, old->entries[i].value);
    }
    g->exit_hook = &locals->hook;
    heap_free(old);
    return locals;
}

void *treadle_local_get(treadle_local *key) {
    const struct machine *m = treadle__self;
    const struct entry *entry = m ? find(locals_of(m->g->exit_hook), key) : NULL;
    return entry ? entry->value : NULL;
}

int treadle_local_set(treadle_local *key, void *value) {
    struct goroutine *g = current_goroutine();
    struct locals *locals = locals_of(g->exit_hook);
    struct entry *entry = find(locals, key);
    if (entry) {
        entry->value = value;
    } else if (value) {
        if (!locals || locals->count == locals->capacity) {
            locals = grow(g, locals);
        }
        if (!locals) {
            return -ENOMEM;
        }
        append(locals, key, value);
    }
    return 0;
}
