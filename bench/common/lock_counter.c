/* For bench/count-locks. Linked with --wrap, it sees every lock that a checked build takes. */
#include <stdio.h>

#include "os/lock.h"

static _Atomic uint64_t takes[RANK_LEAF + 1];

void __real_treadle__lock_order_enter(enum lock_rank rank);
void __wrap_treadle__lock_order_enter(enum lock_rank rank);

void __wrap_treadle__lock_order_enter(enum lock_rank rank) {
    if (rank >= LATCH_RANKS) { /* A latch belongs to one object. */
        takes[rank]++;
    }
    __real_treadle__lock_order_enter(rank);
}

__attribute__((destructor)) static void report_takes(void) {
    printf("scheduler=%ju\nqueue=%ju\nmemory=%ju\n", (uintmax_t)takes[RANK_SCHED],
           (uintmax_t)takes[RANK_LEAF],
           (uintmax_t)(takes[RANK_STACKS] + takes[RANK_GUARDS] + takes[RANK_SPANS]));
}
