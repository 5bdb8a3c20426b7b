/* A group's inside. group.c has its members, cancel.c the tree, and cancel_hook.c the hooks.
 *
 * A group comes from the heap, and is freed once it has been joined and has no children. So a
 * member can always reach its group, and a group its parent. */
#ifndef TREADLE_SYNC_GROUP_H
#define TREADLE_SYNC_GROUP_H

#include <treadle/group.h>
#include <treadle/sync.h>

#include "os/report.h"
#include "sched/timer.h"
#include "sched/wait.h"

struct treadle_group {
    /* Fixed before anyone else knows the group. */
    treadle_group *parent;
    int64_t own_deadline;
    int64_t deadline; /* the earliest of its own and those above */
    bool has_timer;
    bool has_limit;
    bool was_joined; /* it may outlive its join, for its children's sake */

    atomic_bool cancelled; /* written under the latch */
    int64_t expired;       /* with `cancelled`: the deadline that caused it, or NEVER */
    struct timer timer;

    /* Under the latch. They lie a cache line from `cancelled`, which members keep reading. */
    struct latch latch;
    int result;
    struct list members;
    struct list waiters;    /* for `members` to be empty */
    treadle_chan *finished; /* to close when it is */
    struct list hooks;      /* that have not been started */
    size_t hook_count;      /* with those that have */
    struct list children;   /* but for those whose whole subtree is cancelled */
    size_t holders;         /* one for each child, and one until the join */

    struct link among_children; /* under the parent's latch */
    _Atomic unsigned cancellers;
    treadle_semaphore room;
};

struct treadle_cancel_hook {
    struct link link;
    treadle_group *group; /* NULL if it can never run */
    struct goroutine *runner;
    void (*fn)(void *);
    void *arg;
    treadle_mutex unfinished; /* locked until `fn` has returned */
};

ALWAYS_INLINE void check_group(const treadle_group *group) {
    if (unlikely(!group || group->was_joined)) {
        treadle__fatal(group ? "use of a group after its join, which frees it"
                             : "use of a NULL group");
    }
}

ALWAYS_INLINE void group_lock(struct machine *m, treadle_group *group) {
    latch_acquire(m, &group->latch, RANK_GROUP);
}

ALWAYS_INLINE void group_unlock(struct machine *m, treadle_group *group) {
    latch_release(m, &group->latch, RANK_GROUP);
}

/* The group whose cancellation a goroutine sees, or NULL. */
static inline treadle_group *visible_group(const struct goroutine *g) {
    return g->shielded ? NULL : g->group;
}

/* Gives up the joiner's hold on a group. It is called outside the runtime. */
void treadle__group_release(treadle_group *group);

#endif
