/* A dump's contents: goroutines in groups, by all that they have in common. Its size follows the
 * number of different stacks, and it uses no malloc. Zeroed is empty. */
#ifndef TREADLE_INSPECT_DIGEST_H
#define TREADLE_INSPECT_DIGEST_H

#include "inspect/text.h"
#include "inspect/unwind.h"
#include "sched/goroutine.h"

/* What the goroutines of a group share. */
struct likeness {
    const char *state; /* a literal */
    bool is_waiting, is_locked, is_plain_thread;
    uintptr_t will_run; /* the function, if they have not started */
    uintptr_t spawned_at;
    struct backtrace trace;
};

struct digest {
    struct group **buckets;
    struct group *first, *last;
    struct chunk *chunks;
    size_t goroutines;
    bool lacks_memory;
};

void treadle__digest_add(struct digest *digest, const struct likeness *likeness, uint64_t id,
                         const char *name, int64_t waited);
void treadle__digest_print(struct digest *digest, struct text *text); /* add nothing after it */
void treadle__digest_free(struct digest *digest);

#endif
