/* The tree of groups, and the cancellation that flows down it.
 *
 *   live  --mark-->  cancelled  --its last child is unlinked-->  unlinked from its parent
 *
 * A canceller walks depth first, with no stack and one latch at a time: it goes down to the first
 * child while there is one, and otherwise unlinks the group and goes up. So each edge is walked
 * once each way, and cancellers that meet help each other: none returns before its whole subtree
 * is marked. A group made under a marked one starts marked, and is never linked.
 *
 * A group's `cancellers` counts those whose path includes it. Freeing waits for them to leave,
 * because they may be in a timer's callback, and cannot free it themselves. */
#include "os/heap.h"
#include "sched/loan.h"
#include "sched/replay.h"
#include "sched/runtime.h"
#include "sched/spawn.h"
#include "sync/group.h"

static void mark(struct machine *m, treadle_group *group, int64_t expired, struct queue *woken) {
    group->expired = expired;
    race_release(&group->cancelled);
    atomic_store(&group->cancelled, true);
    for (struct link *link = list_first(&group->members); link;
         link = list_next(&group->members, link)) {
        treadle__wait_cancel(container_of(link, struct goroutine, among_members), woken);
    }
    for (struct link *link; (link = list_pop_front(&group->hooks));) {
        treadle_cancel_hook *hook = container_of(link, treadle_cancel_hook, link);
        treadle__goroutine_launch_later(m, hook->runner, woken);
    }
}

/* Under the parent's latch. */
static void unlink_child(treadle_group *child) {
    if (child->among_children.next) {
        list_remove(&child->parent->children, &child->among_children);
    }
}

static void cancel_tree(struct machine *m, treadle_group *top, int64_t expired,
                        struct queue *woken) {
    atomic_fetch_add(&top->cancellers, 1);
    treadle_group *done = NULL;
    for (treadle_group *group = top; done != top;) {
        group_lock(m, group);
        if (!load_relaxed(&group->cancelled)) {
            mark(m, group, expired, woken);
        }
        if (done) {
            unlink_child(done);
            atomic_fetch_sub(&done->cancellers, 1);
        }
        struct link *first = list_first(&group->children);
        treadle_group *next = group->parent;
        if (first) {
            next = container_of(first, treadle_group, among_children);
            atomic_fetch_add(&next->cancellers, 1);
        }
        group_unlock(m, group);
        done = first ? NULL : group;
        group = next;
    }
    atomic_fetch_sub(&top->cancellers, 1);
}

void treadle_group_cancel(treadle_group *group) {
    check_group(group);
    struct machine *m = enter_first(ENTRY_STAYING);
    struct queue woken = {0};
    cancel_tree(m, group, NEVER, &woken);
    treadle__wake_all(m, &woken);
    leave(m);
}

/* A shutdown ends the deadline early: if it were dropped, later members could wait for ever. */
static int64_t expire(struct timer *timer, struct firing *firing) {
    treadle_group *group = container_of(timer, treadle_group, timer);
    cancel_tree(firing->m, group, firing->abandoned ? NEVER : group->deadline, &firing->woken);
    return NEVER;
}

static void attach(struct machine *m, treadle_group *group) {
    treadle_group *parent = group->parent;
    group_lock(m, parent);
    parent->holders++;
    if (flag_is_cancelled(&parent->cancelled)) {
        race_release(&group->cancelled);
        group->expired = parent->expired;
        store_relaxed(&group->cancelled, true);
    } else if (!load_relaxed(&group->cancelled)) {
        list_push_back(&parent->children, &group->among_children);
    }
    group_unlock(m, parent);
}

treadle_group *treadle_group_new(treadle_deadline deadline) {
    treadle_group *group = heap_alloc(sizeof *group);
    if (!group) {
        return NULL;
    }
    struct machine *m = enter_first(ENTRY_STAYING);
    treadle_group *parent = visible_group(m->g);
    int64_t inherited = parent ? parent->deadline : NEVER;
    bool is_past = deadline.ns != NEVER && deadline.ns <= treadle_now();
    *group = (treadle_group){
        .parent = parent,
        .own_deadline = deadline.ns,
        .deadline = min_i64(deadline.ns, inherited),
        .has_timer = deadline.ns < inherited && !is_past,
        .cancelled = is_past,
        .expired = is_past ? deadline.ns : NEVER,
        .timer.fire = expire,
        .holders = 1,
    };
    if (group->has_timer && begin_visit(m) < 0) {
        leave(m);
        heap_free(group);
        return NULL;
    }
    if (parent) {
        attach(m, group);
    }
    if (group->has_timer) {
        treadle__timer_start(m, &group->timer, deadline.ns);
        end_visit(m);
    }
    leave(m);
    return group;
}

/* Drops the hold of a child, or of the joiner. Returns whether it was the last. */
static bool drop_hold(struct machine *m, treadle_group *group, treadle_group *child) {
    group_lock(m, group);
    if (child) {
        unlink_child(child);
    }
    bool was_last = --group->holders == 0;
    group_unlock(m, group);
    return was_last;
}

void treadle__group_release(treadle_group *group) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    treadle_group *survivor = group;
    for (treadle_group *child = NULL; survivor && drop_hold(m, survivor, child);) {
        if (survivor->has_timer && begin_visit_if_running(m)) {
            treadle__timer_stop(m, &survivor->timer);
            end_visit(m);
        }
        child = survivor;
        survivor = survivor->parent;
    }
    leave(m);
    while (group != survivor) {
        for (unsigned attempts = 0; load_acquire(&group->cancellers) > 0;) {
            treadle__back_off(&attempts);
        }
        treadle_group *parent = group->parent;
        heap_free(group);
        group = parent;
    }
}

int treadle_group_cancelled(treadle_group *group) {
    if (is_replaying()) {
        treadle__replay_poll();
    }
    return flag_is_cancelled(&group->cancelled) ? -ECANCELED : 0;
}

ALWAYS_INLINE int check_own_group(void) {
    const struct machine *m = treadle__self;
    const atomic_bool *cancelled = m ? m->g->cancelled : NULL;
    return cancelled && flag_is_cancelled(cancelled) ? -ECANCELED : 0;
}

static NOINLINE int step_and_check_own_group(void) {
    treadle__replay_poll();
    return check_own_group();
}

int treadle_cancelled(void) {
    return is_replaying() ? step_and_check_own_group() : check_own_group();
}

treadle_deadline treadle_current_deadline(void) {
    const treadle_group *group = visible_group(current_goroutine());
    return (treadle_deadline){group ? group->deadline : NEVER};
}

bool treadle_shield(bool on) {
    struct goroutine *g = current_goroutine();
    bool was_on = g->shielded;
    g->shielded = on;
    g->cancelled = visible_group(g) ? &g->group->cancelled : NULL;
    return was_on;
}
