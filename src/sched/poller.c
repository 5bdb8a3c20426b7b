#include "sched/poller.h"

#include "os/clock.h"
#include "os/descriptor.h"
#include "os/file.h"
#include "os/report.h"
#include "sched/idle.h"
#include "sched/loan.h"
#include "sched/registry.h"
#include "sched/replay.h"

static const uint64_t INTERRUPTION = UINT64_MAX;

static struct {
    struct spinlock lock; /* for opening */
    atomic_bool is_open;  /* releases the next three */
    int epoll, interrupter;
    poll_handler *handler;
    alignas(CACHE_LINE) _Atomic long descriptors;
    alignas(CACHE_LINE) _Atomic int64_t polled_at;
} poller;

static int open_descriptors(void) {
    poller.epoll = treadle__os_epoll_new();
    if (poller.epoll < 0) {
        return poller.epoll;
    }
    poller.interrupter = treadle__os_event_new();
    int error = poller.interrupter;
    if (poller.interrupter >= 0) {
        /* Level-triggered, so that it stays raised for the sleeper whoever else sees it. */
        error = treadle__os_epoll_control(poller.epoll, EPOLL_CTL_ADD, poller.interrupter, EPOLLIN,
                                          INTERRUPTION);
        if (error) {
            treadle__os_close(poller.interrupter);
        }
    }
    if (error) {
        treadle__os_close(poller.epoll);
    }
    return error;
}

static int open_poller(poll_handler *handler) {
    int error = 0;
    spinlock_acquire(&poller.lock, RANK_LEAF);
    if (!load_relaxed(&poller.is_open)) {
        poller.handler = handler;
        error = open_descriptors();
        store_release(&poller.is_open, !error);
    }
    spinlock_release(&poller.lock, RANK_LEAF);
    return error;
}

/* The runtime's locks are taken only inside it, where their holders are not preempted. */
static struct machine *enter_unless_inside(void) {
    return load_relaxed(&treadle__machine()->inside) ? NULL : treadle__enter(ENTRY_STAYING);
}

static int add_if_unclaimed(int fd, uint32_t events, uint64_t token) {
    int error = treadle__registry_claim(fd);
    if (error) {
        return error;
    }
    error = treadle__os_epoll_control(poller.epoll, EPOLL_CTL_ADD, fd, events, token);
    if (error == -EEXIST) { /* left by one whose descriptor was closed before it could remove it */
        error = treadle__poller_modify(fd, events, token);
    }
    if (error) {
        treadle__registry_release(fd);
    }
    return error;
}

static int add_it_or_duplicate(int fd, uint32_t events, uint64_t token) {
    int polled = fd;
    int error = add_if_unclaimed(fd, events, token);
    for (int claimed = 0; error == -EEXIST; claimed = polled) {
        polled = treadle__os_duplicate(fd, claimed);
        error = polled < 0 ? polled : add_if_unclaimed(polled, events, token);
        if (error && polled >= 0) {
            treadle__os_close(polled);
        }
    }
    return error ? error : polled;
}

int treadle__poller_add(int fd, uint32_t events, uint64_t token, poll_handler *handler) {
    struct machine *entered = enter_unless_inside();
    if (is_replaying()) {
        treadle__replay_escape("real I/O or a signal (a treadle_memory_pair() would repeat)");
    }
    int error = load_acquire(&poller.is_open) ? 0 : open_poller(handler);
    int polled = error ? error : add_it_or_duplicate(fd, events, token);
    if (polled >= 0 && atomic_fetch_add(&poller.descriptors, 1) == 0 && !treadle__machine()->p) {
        full_fence();
        announce_work(true); /* all Ms may be asleep, and none of them here */
    }
    if (entered) {
        leave(entered);
    }
    return polled;
}

int treadle__poller_modify(int polled, uint32_t events, uint64_t token) {
    return treadle__os_epoll_control(poller.epoll, EPOLL_CTL_MOD, polled, events, token);
}

void treadle__poller_remove(int fd, int polled) {
    (void)treadle__os_epoll_control(poller.epoll, EPOLL_CTL_DEL, polled, 0, 0);
    treadle__registry_release(polled);
    if (polled != fd) {
        treadle__os_close(polled);
    }
    atomic_fetch_sub(&poller.descriptors, 1);
}

bool treadle__poller_is_in_use(void) {
    return atomic_load(&poller.descriptors) > 0;
}

bool treadle__poller_is_unwatched_since(int64_t time) {
    return treadle__poller_is_in_use() && !load_relaxed(&treadle__sched.poller) &&
           load_relaxed(&poller.polled_at) <= time;
}

static void collect(struct poll_events *found, int64_t timeout) {
    found->count = treadle__os_epoll_wait(poller.epoll, found->events, POLL_BATCH, timeout);
    if (found->count == -EBADF || found->count == -EINVAL) {
        treadle__fatal("the program has closed descriptor %d, which was the poller's",
                       poller.epoll);
    }
}

void treadle__poller_deliver(struct machine *m, const struct poll_events *found,
                             struct queue *woken) {
    if (found->count > 0) {
        poller.handler(m, found->events, found->count, woken);
    }
}

void treadle__poll(struct machine *m, int64_t now, struct queue *woken) {
    struct poll_events found;
    store_relaxed(&poller.polled_at, now);
    collect(&found, 0);
    treadle__poller_deliver(m, &found, woken);
}

int64_t treadle__poller_sleep(struct poll_events *found, int64_t until) {
    collect(found, until == NEVER ? NEVER : until - treadle__os_now());
    for (int i = 0; i < found->count; i++) {
        if (found->events[i].data.u64 == INTERRUPTION) {
            treadle__os_event_clear(poller.interrupter);
            found->events[i] = found->events[--found->count];
        }
    }
    int64_t now = treadle__os_now();
    store_relaxed(&poller.polled_at, now);
    return now;
}

void treadle__poller_interrupt(void) {
    if (load_acquire(&poller.is_open)) {
        treadle__os_event_raise(poller.interrupter);
    }
}

void treadle__poller_close(void) {
    if (atomic_exchange(&poller.is_open, false)) {
        treadle__os_close(poller.interrupter);
        treadle__os_close(poller.epoll);
    }
    treadle__registry_free();
    store_relaxed(&poller.descriptors, 0);
}
