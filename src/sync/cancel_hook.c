/* Calls on cancellation. A hook's goroutine is reserved at once, so that a cancel cannot fail.
 *
 * While a hook is in its group's list, nobody has launched that goroutine. */
#include "os/heap.h"
#include "os/report.h"
#include "sched/loan.h"
#include "sched/spawn.h"
#include "sync/group.h"

static void run_hook(void *arg) {
    treadle_cancel_hook *hook = arg;
    hook->fn(hook->arg);
    treadle_mutex_unlock(&hook->unfinished);
}

static void add_hook(struct machine *m, treadle_group *group, treadle_cancel_hook *hook) {
    group_lock(m, group);
    group->hook_count++;
    bool is_due = flag_is_cancelled(&group->cancelled);
    if (!is_due) {
        list_push_back(&group->hooks, &hook->link);
    }
    group_unlock(m, group);
    if (is_due) {
        treadle__goroutine_launch(m, hook->runner);
    }
}

treadle_cancel_hook *treadle_cancel_hook_add(void (*fn)(void *), void *arg) {
    if (!fn) {
        treadle__fatal("a null function cannot be a cancel hook");
    }
    treadle_cancel_hook *hook = heap_alloc(sizeof *hook);
    if (!hook) {
        return NULL;
    }
    *hook =
        (treadle_cancel_hook){.group = visible_group(current_goroutine()), .fn = fn, .arg = arg};
    if (!hook->group) {
        return hook;
    }
    treadle_mutex_trylock(&hook->unfinished);
    struct machine *m = treadle__enter(ENTRY_STAYING);
    hook->runner = treadle__goroutine_new(m, NULL, run_hook, hook, __builtin_return_address(0));
    if (hook->runner) {
        hook->runner->fn = (void (*)(void))fn;
        add_hook(m, hook->group, hook);
    }
    leave(m);
    if (!hook->runner) {
        heap_free(hook);
        return NULL;
    }
    return hook;
}

/* Returns whether it had been started. */
static bool detach(treadle_group *group, treadle_cancel_hook *hook) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    group_lock(m, group);
    group->hook_count--;
    bool was_started = !hook->link.next;
    if (!was_started) {
        list_remove(&group->hooks, &hook->link);
    }
    group_unlock(m, group);
    if (!was_started) {
        treadle__goroutine_discard(m, hook->runner);
    }
    leave(m);
    return was_started;
}

bool treadle_cancel_hook_remove(treadle_cancel_hook *hook) {
    bool was_started = hook->group && detach(hook->group, hook);
    if (was_started) {
        treadle_mutex_lock(&hook->unfinished);
    }
    heap_free(hook);
    return was_started;
}
