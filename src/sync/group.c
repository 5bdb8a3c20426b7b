/* A group's members: starting them, their end, and waiting for it. */
#include "sync/group.h"

#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/spawn.h"
#include "sync/chan.h"

/* The result is stored first, so that no -ECANCELED which it causes can pass for the cause. */
static void fail(treadle_group *group, int result) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    group_lock(m, group);
    bool is_first = group->result == 0;
    if (is_first) {
        group->result = result;
    }
    group_unlock(m, group);
    leave(m);
    if (is_first) {
        treadle_group_cancel(group);
    }
}

/* The group may be freed as soon as its latch is released. */
static void remove_member(treadle_group *group, struct goroutine *g) {
    struct machine *m = treadle__enter(ENTRY_YIELDING);
    struct queue woken = {0};
    treadle_chan *finished = NULL;
    g->group = NULL;
    g->cancelled = NULL;
    group_lock(m, group);
    list_remove(&group->members, &g->among_members);
    race_release(&group->members);
    if (list_is_empty(&group->members)) {
        race_acquire(&group->members); /* for those that it wakes */
        treadle__waiters_claim_all(&group->waiters, 0, &woken);
        finished = group->finished;
        group->finished = NULL;
    }
    if (finished) {
        treadle__chan_close(m, finished, &woken);
    }
    group_unlock(m, group);
    if (woken.length > 0) {
        treadle__wake_all(m, &woken);
    }
    leave(m);
    if (finished) {
        treadle_chan_release(finished);
    }
}

static void run_member(void *arg) {
    struct goroutine *g = current_goroutine();
    treadle_group *group = g->group;
    int result = ((int (*)(void *))g->fn)(arg);
    if (result != 0) {
        fail(group, result);
    }
    goroutine_run_exit_hook(g);
    if (group->has_limit) {
        treadle_semaphore_release(&group->room, 1);
    }
    remove_member(group, g);
}

static int launch_member(struct machine *m, treadle_group *group, const treadle_attr *attr,
                         int (*fn)(void *), void *arg, void *spawned_at) {
    struct goroutine *g = treadle__goroutine_new(m, attr, run_member, arg, spawned_at);
    if (!g) {
        return -ENOMEM;
    }
    g->group = group;
    g->cancelled = &group->cancelled;
    g->fn = (void (*)(void))fn;
    group_lock(m, group);
    list_push_back(&group->members, &g->among_members);
    group_unlock(m, group);
    treadle__goroutine_launch(m, g);
    return 0;
}

static int add_member(treadle_group *group, const treadle_attr *attr, int (*fn)(void *), void *arg,
                      treadle_deadline deadline, void *spawned_at) {
    if (!fn) {
        treadle__fatal("a null function cannot be a member of a group");
    }
    check_group(group);
    int error = group->has_limit ? treadle_semaphore_acquire(&group->room, 1, deadline) : 0;
    if (error) {
        return error;
    }
    struct machine *m = treadle__enter(ENTRY_STAYING);
    error = begin_visit(m);
    if (!error) {
        error = launch_member(m, group, attr, fn, arg, spawned_at);
        end_visit(m);
    }
    leave(m);
    if (error && group->has_limit) {
        treadle_semaphore_release(&group->room, 1);
    }
    return error;
}

int treadle_group_go(treadle_group *group, int (*fn)(void *), void *arg) {
    return add_member(group, NULL, fn, arg, TREADLE_FOREVER, __builtin_return_address(0));
}

int treadle_group_go_with(treadle_group *group, const treadle_attr *attr, int (*fn)(void *),
                          void *arg) {
    return add_member(group, attr, fn, arg, TREADLE_FOREVER, __builtin_return_address(0));
}

int treadle_group_try_go(treadle_group *group, const treadle_attr *attr, int (*fn)(void *),
                         void *arg, treadle_deadline deadline) {
    if (is_cancelled(current_goroutine(), deadline.ns)) {
        return -ECANCELED;
    }
    return add_member(group, attr, fn, arg, deadline, __builtin_return_address(0));
}

void treadle_group_set_limit(treadle_group *group, size_t limit) {
    if (!list_is_empty(&group->members)) {
        treadle__fatal("cannot change the limit of a group that has members");
    }
    group->has_limit = limit > 0 && limit <= INT64_MAX / 2; /* More could never be reached. */
    group->room = (treadle_semaphore){0};
    if (group->has_limit) {
        treadle_semaphore_release(&group->room, (int64_t)limit);
    }
}

static int wait_until_empty(treadle_group *group, struct wait_terms terms) {
    struct machine *m = treadle__enter(entry_for((treadle_deadline){terms.deadline}));
    group_lock(m, group);
    bool is_empty = list_is_empty(&group->members);
    if (is_empty) {
        race_acquire(&group->members);
    }
    if (is_empty || treadle__wait_has_expired(m, terms.deadline)) {
        group_unlock(m, group);
        leave(m);
        return is_empty ? 0 : -ETIMEDOUT;
    }
    struct waiter waiter = {.g = m->g};
    treadle__wait_begin(m, terms);
    list_push_back(&group->waiters, &waiter.link);
    group_unlock(m, group);
    int error = treadle__wait_finish(&m, terms);
    if (error) {
        group_lock(m, group);
        if (waiter.link.next) {
            list_remove(&group->waiters, &waiter.link);
        }
        group_unlock(m, group);
    }
    leave(m);
    return error;
}

int treadle_group_wait(treadle_group *group, treadle_deadline deadline) {
    check_group(group);
    if (is_cancelled(current_goroutine(), deadline.ns)) {
        return -ECANCELED;
    }
    return wait_until_empty(group, (struct wait_terms){"group wait", deadline.ns, 0});
}

treadle_chan *treadle_group_finished(treadle_group *group) {
    treadle_chan *fresh = treadle_chan_new(0, 0);
    if (!fresh) {
        return NULL;
    }
    struct machine *m = treadle__enter(ENTRY_STAYING);
    group_lock(m, group);
    bool is_empty = list_is_empty(&group->members);
    if (!is_empty && !group->finished) {
        group->finished = fresh;
    }
    treadle_chan *shared = treadle_chan_retain(group->finished);
    group_unlock(m, group);
    leave(m);
    if (is_empty) {
        race_acquire(&group->members);
        treadle_chan_close(fresh);
        return fresh;
    }
    if (shared != fresh) {
        treadle_chan_release(fresh);
    }
    return shared;
}

int treadle_group_join(treadle_group *group) {
    check_group(group);
    if (current_goroutine()->group == group) {
        treadle__fatal("a member cannot join its own group");
    }
    wait_until_empty(group, (struct wait_terms){"group join", NEVER, WAIT_IGNORING_CANCEL});
    if (group->hook_count > 0) {
        treadle__fatal("a member of a group ended without removing its cancel hook");
    }
    int result = group->result;
    if (result == -ECANCELED && load_acquire(&group->cancelled) && group->expired != NEVER &&
        group->own_deadline <= group->expired) {
        result = -ETIMEDOUT;
    }
    group->was_joined = true;
    treadle__group_release(group);
    return result;
}
