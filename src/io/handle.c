/* The life of a handle, and waiting for it.
 *
 *   free --new--> open --close--> closed --last borrower leaves--> free
 *
 * Readiness. epoll is edge-triggered, so each side remembers an edge in `ready`. A caller clears it
 * before its system call, and sets it again afterwards unless the result proves that the next call
 * would block. Whoever sets it wakes one waiter, so it passes from waiter to waiter while it lasts.
 * A descriptor joins the poller only when someone must wait, and then only for that side: epoll
 * reports the state that it finds, so no edge is missed.
 *
 * Closing. A waiter holds nothing, and checks the id again when it wakes. An attempt cannot block
 * or be preempted, so the closer waits those out; thus the descriptor is closed, and its port free,
 * when treadle_close() returns, and no call can reach a number that has been reused. Only a
 * borrower can delay that, and then closes the descriptor itself. */
#include "io/handle.h"

#include "io/events.h"
#include "io/table.h"
#include "os/descriptor.h"
#include "os/file.h"
#include "os/keep_errno.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/scheduler.h"
#include "sched/wait.h"

enum {
    TOKEN_WITHOUT_HANDLE = 0,
    FAILURE_EVENTS = EPOLLERR | EPOLLHUP,
    /* A read stops short at urgent data or at the end, and no further edge tells of what follows.
     */
    BOUNDARY_EVENTS = EPOLLPRI | EPOLLRDHUP | FAILURE_EVENTS,
};

/* A caller that is inside the runtime, on a visit, and holds a record's latch. */
struct access {
    struct machine *m;
    struct handle *handle;
    uint64_t id;
    struct queue woken;
};

/* Returns whether the handle is open. */
ALWAYS_INLINE bool lock(struct access *access) {
    latch_acquire(access->m, &access->handle->latch, RANK_OBJECT);
    return likely(access->handle->id == access->id);
}

ALWAYS_INLINE void unlock(struct access *access) {
    latch_release(access->m, &access->handle->latch, RANK_OBJECT);
    if (unlikely(access->woken.length)) {
        treadle__wake_all(access->m, &access->woken);
    }
}

ALWAYS_INLINE void depart(struct machine *m) {
    end_visit(m);
    leave(m);
}

ALWAYS_INLINE void end_access(struct access *access) {
    unlock(access);
    depart(access->m);
}

/* On failure there is no access to end. */
ALWAYS_INLINE int begin_access(struct access *access, treadle_io io, enum entry entry) {
    if (unlikely(io.id == 0)) {
        return -EBADF;
    }
    *access = (struct access){.m = treadle__enter(entry), .id = io.id};
    int error = begin_visit(access->m);
    if (unlikely(error == -ESHUTDOWN)) { /* which joins this thread before it frees anything */
        treadle__visit_to_wake(access->m);
    } else if (unlikely(error)) {
        leave(access->m);
        return error;
    }
    access->handle = record_of(io.id);
    if (unlikely(!access->handle)) {
        depart(access->m);
        return -EBADF;
    }
    if (!lock(access)) {
        end_access(access);
        return -EBADF;
    }
    return 0;
}

ALWAYS_INLINE struct waiter *wake_one(struct list *waiters, struct queue *woken) {
    struct waiter *waiter = waiter_claim_first(waiters, 0);
    if (waiter) {
        queue_push(woken, waiter->g);
    }
    return waiter;
}

ALWAYS_INLINE struct waiter *set_ready(struct handle *handle, enum side side, struct queue *woken) {
    handle->ready[side] = true;
    return wake_one(&handle->awaiting_readiness[side], woken);
}

ALWAYS_INLINE uint32_t events_of(const struct handle *handle, enum side side) {
    if (side == SIDE_WRITE) {
        return EPOLLOUT | FAILURE_EVENTS;
    }
    bool is_watch = kind_of((treadle_io){handle->id}) == KIND_WATCH;
    return is_watch ? handle->resource.events | FAILURE_EVENTS : EPOLLIN | BOUNDARY_EVENTS;
}

/* Goroutines that one poll wakes mostly run in that order, and each finds its stack gone from the
 * caches. So each is told what its successor will touch, and fetches that ahead of time. These are
 * only hints, which are never dereferenced. */
struct successor {
    const void *waiter, *g, *stack, *handle;
};

ALWAYS_INLINE void prefetch_for(const struct successor *successor) {
    enum { LINES_BELOW_WAITER = 4, LINES_FROM_WAITER = 6 }; /* the frames of a waiting call */
    if (successor->waiter) {
        __builtin_prefetch(successor->g);
        __builtin_prefetch(successor->stack);
        __builtin_prefetch(successor->handle);
        __builtin_prefetch((const char *)successor->handle + CACHE_LINE);
        for (int line = -LINES_BELOW_WAITER; line < LINES_FROM_WAITER; line++) {
            __builtin_prefetch((const char *)successor->waiter + line * CACHE_LINE);
        }
    }
}

/* `*last` is the hint of the goroutine that was last added to `woken`, and so cannot yet run. */
ALWAYS_INLINE void note_event(struct handle *handle, uint32_t events, struct successor **last,
                              struct queue *woken) {
    if (unlikely(events & BOUNDARY_EVENTS)) {
        handle->trusts_short_reads = false;
    }
    for (int side = SIDE_READ; side <= SIDE_WRITE; side++) {
        struct waiter *waiter =
            events & events_of(handle, side) ? set_ready(handle, side, woken) : NULL;
        if (waiter) {
            **last = (struct successor){waiter, waiter->g, waiter->g->stack, handle};
            *last = waiter->data;
        }
    }
}

static event_handler *_Atomic handler_without_handle;

static void on_events(struct machine *m, const struct epoll_event *events, int count,
                      struct queue *woken) {
    for (int i = 0; i < count; i++) {
        __builtin_prefetch(record_of(events[i].data.u64));
    }
    struct successor first;
    struct successor *last = &first;
    for (int i = 0; i < count; i++) {
        uint64_t token = events[i].data.u64;
        struct handle *handle = record_of(token);
        if (unlikely(token == TOKEN_WITHOUT_HANDLE)) {
            load_acquire (&handler_without_handle)(m, woken);
        } else if (likely(handle)) {
            latch_acquire(m, &handle->latch, RANK_OBJECT);
            if (likely(handle->id == token)) {
                note_event(handle, events[i].events, &last, woken);
            }
            latch_release(m, &handle->latch, RANK_OBJECT);
        }
    }
}

int treadle__poll_without_handle(int fd, event_handler *handler) {
    store_release(&handler_without_handle, handler);
    return treadle__poller_add(fd, EPOLLIN | EPOLLET, TOKEN_WITHOUT_HANDLE, on_events);
}

static int join_poller(struct handle *handle, uint32_t events) {
    treadle__table_tidy_at_shutdown();
    handle->polled_fd = treadle__poller_add(handle->resource.fd, events, handle->id, on_events);
    return handle->polled_fd < 0 ? handle->polled_fd : 0;
}

static NOINLINE int poll_for(struct handle *handle, uint32_t events) {
    events |= handle->polled_events | EPOLLET;
    int error = handle->polled_events
                    ? treadle__poller_modify(handle->polled_fd, events, handle->id)
                    : join_poller(handle, events);
    if (!error) {
        handle->polled_events = events;
    }
    /* epoll refuses a file whose state never changes. As with poll(2), the wait then runs out. */
    return error == -EPERM && handle->resource.foreign ? 0 : error;
}

static void leave_poller(struct handle *handle) {
    if (handle->polled_events) {
        treadle__poller_remove(handle->resource.fd, handle->polled_fd);
        handle->polled_events = 0;
    }
}

/* Whatever the result, the latch is held again afterwards. */
ALWAYS_INLINE int wait_in(struct access *access, struct list *queue, struct wait_terms terms) {
    struct successor successor;
    struct waiter waiter;
    successor.waiter = NULL;
    waiter.data = &successor;
    int result = treadle__wait_in(&access->m, &access->handle->latch, queue, &waiter, terms);
    prefetch_for(&successor);
    return lock(access) ? result : -EBADF;
}

ALWAYS_INLINE int await_readiness(struct access *access, enum side side,
                                  treadle_deadline deadline) {
    struct handle *handle = access->handle;
    int error = 0;
    while (!handle->ready[side] && !error) {
        if (deadline.ns == TREADLE_NOW.ns) {
            return -ETIMEDOUT;
        }
        if (unlikely(access->m->was_worker) && runtime_is_ending()) {
            return -ESHUTDOWN; /* nobody is left to poll */
        }
        uint32_t events = events_of(handle, side);
        error = unlikely(events & ~handle->polled_events) ? poll_for(handle, events) : 0;
        if (!error) {
            const char *what = side == SIDE_READ ? "IO wait (read)" : "IO wait (write)";
            error = wait_in(access, &handle->awaiting_readiness[side],
                            (struct wait_terms){what, deadline.ns, WAIT_FOR_OUTSIDE});
        }
    }
    return error;
}

ALWAYS_INLINE int take_turn(struct access *access, enum side side, treadle_deadline deadline) {
    struct handle *handle = access->handle;
    if (likely(!handle->turn_taken[side])) {
        handle->turn_taken[side] = true;
        return 0;
    }
    const char *what = side == SIDE_READ ? "another read" : "another write";
    return wait_in(access, &handle->awaiting_turn[side], (struct wait_terms){what, deadline.ns, 0});
}

ALWAYS_INLINE void pass_turn(struct access *access, enum side side) {
    struct handle *handle = access->handle;
    handle->turn_taken[side] = wake_one(&handle->awaiting_turn[side], &access->woken) != NULL;
}

ALWAYS_INLINE bool is_short(const struct call *call, ssize_t result) {
    return result > 0 && (size_t)result < call->size;
}

/* For ThreadSanitizer. Which descriptors are connected is not known, so, as in Go, a write comes
 * before every later read. */
static char all_transfers;

/* Returns what the system call did even if a close came meanwhile: its bytes have moved. */
ALWAYS_INLINE ssize_t attempt_once(struct access *access, const struct call *call,
                                   attempt_fn *attempt, void *arg) {
    struct handle *handle = access->handle;
    handle->ready[call->side] = false;
    add_unshared(&handle->attempts, 1);
    unlock(access);
    if (call->side == SIDE_WRITE) {
        race_release(&all_transfers);
    }
    ssize_t result;
    do {
        result = attempt(&handle->resource, arg);
    } while (unlikely(result == -EINTR));
    if (call->side == SIDE_READ && result >= 0) {
        race_acquire(&all_transfers);
    }
    bool is_open = lock(access);
    add_unshared(&handle->attempts, -1);
    if (result == -EAGAIN) {
        return is_open ? -EAGAIN : -EBADF;
    }
    if (!(call->side == SIDE_READ && handle->trusts_short_reads && is_short(call, result))) {
        set_ready(handle, call->side, &access->woken);
    }
    return unlikely(result == -ETIMEDOUT) ? -ECONNABORTED : result;
}

ssize_t treadle__handle_attempt(struct call *call, attempt_fn *attempt, void *arg) {
    struct access access;
    ssize_t result = begin_access(&access, call->io, entry_for(call->deadline));
    if (unlikely(result)) {
        return result;
    }
    if (is_cancelled(access.m->g, call->deadline.ns)) {
        result = -ECANCELED;
    } else if (call->turn == NEEDS_TURN) {
        result = take_turn(&access, call->side, call->deadline);
        call->turn = result ? NEEDS_TURN : HAS_TURN;
    }
    result = result ? result : -EAGAIN;
    for (bool has_tried = false; result == -EAGAIN; has_tried = true) {
        result = await_readiness(&access, call->side, call->deadline);
        /* `ready` may lag behind the kernel, so a call does not give up without having asked. */
        if (result == 0 || (!has_tried && result != -ECANCELED && result != -EBADF)) {
            result = attempt_once(&access, call, attempt, arg);
        }
    }
    if (call->turn == HAS_TURN && !is_short(call, result) && access.handle->id == access.id) {
        pass_turn(&access, call->side);
        call->turn = NEEDS_TURN;
    }
    end_access(&access);
    return result;
}

int treadle__handle_new(treadle_io *out, enum kind kind, const struct resource *resource) {
    if (UNDER_ASAN && resource->ops) { /* the leak check cannot see into the table */
        __lsan_ignore_object(resource->state);
    }
    *out = (treadle_io){0};
    struct machine *m = treadle__enter(ENTRY_STAYING);
    int error = begin_visit(m);
    if (error) {
        leave(m);
        return error;
    }
    uint64_t id = treadle__table_take(kind);
    if (id) {
        struct handle *handle = record_of(id);
        latch_acquire(m, &handle->latch, RANK_OBJECT);
        handle->id = id;
        handle->resource = *resource;
        handle->trusts_short_reads = kind == KIND_TCP;
        handle->ready[SIDE_READ] = handle->ready[SIDE_WRITE] = true;
        handle->turn_taken[SIDE_READ] = handle->turn_taken[SIDE_WRITE] = false;
        latch_release(m, &handle->latch, RANK_OBJECT);
    }
    depart(m);
    out->id = id;
    return id ? 0 : -ENOMEM;
}

int treadle__handle_own(treadle_io *out, enum kind kind, int fd) {
    struct resource resource = resource_of(fd);
    int error = fd < 0 ? fd : treadle__handle_new(out, kind, &resource);
    if (error && fd >= 0) {
        treadle__os_close(fd);
    }
    return error;
}

bool treadle__handle_is_open(treadle_io io) {
    struct access access;
    bool is_open = begin_access(&access, io, ENTRY_STAYING) == 0;
    if (is_open) {
        end_access(&access);
    }
    return is_open;
}

void treadle__handle_distrust_short_reads(treadle_io io) {
    struct access access;
    if (begin_access(&access, io, ENTRY_STAYING) == 0) {
        access.handle->trusts_short_reads = false;
        end_access(&access);
    }
}

void treadle__handle_stir(treadle_io io, enum side side) {
    struct access access;
    if (begin_access(&access, io, ENTRY_STAYING) == 0) {
        set_ready(access.handle, side, &access.woken);
        end_access(&access);
    }
}

static void lend(struct borrowing *borrowing, struct handle *handle, enum side side) {
    race_acquire(handle);
    handle->borrowers++;
    *borrowing = (struct borrowing){handle, side, handle->resource};
}

int treadle__handle_borrow(struct borrowing *borrowing, treadle_io io, enum side side,
                           treadle_deadline deadline) {
    struct access access;
    int error = begin_access(&access, io, entry_for(deadline));
    if (error) {
        return error;
    }
    if (is_cancelled(access.m->g, deadline.ns)) {
        error = -ECANCELED;
    } else if (side != NO_SIDE) {
        error = take_turn(&access, side, deadline);
    }
    if (!error) {
        lend(borrowing, access.handle, side);
    }
    end_access(&access);
    return error;
}

/* Outside the runtime: closing a file, or a socket that lingers, may block. */
static int destroy(const struct resource *resource) {
    if (resource->fd != resource->user_fd) {
        treadle__os_close(resource->fd);
    }
    bool is_ours = resource->user_fd >= 0 && !resource->foreign;
    int error = is_ours ? treadle__os_close_and_report(resource->user_fd) : 0;
    if (resource->ops && resource->ops->destroy) {
        resource->ops->destroy(resource->state);
    }
    return error;
}

/* The borrowing keeps the table in being, so this needs no visit. */
int treadle__handle_give_back(const struct borrowing *borrowing) {
    struct handle *handle = borrowing->handle;
    struct access access = {.m = treadle__enter(ENTRY_STAYING), .handle = handle};
    latch_acquire(access.m, &handle->latch, RANK_OBJECT);
    if (borrowing->side != NO_SIDE) {
        pass_turn(&access, borrowing->side);
    }
    bool is_last = --handle->borrowers == 0 && handle->id == 0;
    race_release(handle);
    if (is_last) {
        race_acquire(handle);
    }
    unlock(&access);
    if (is_last) {
        treadle__table_put(handle);
    }
    leave(access.m);
    return is_last ? destroy(&borrowing->resource) : 0;
}

int treadle_close(treadle_io io) {
    KEEP_ERRNO;
    struct access access;
    int error = begin_access(&access, io, ENTRY_STAYING);
    if (error) {
        return error;
    }
    struct handle *handle = access.handle;
    struct borrowing borrowing;
    lend(&borrowing, handle, NO_SIDE);
    race_release(&all_transfers);
    leave_poller(handle);
    handle->id = 0;
    for (int side = SIDE_READ; side <= SIDE_WRITE; side++) {
        treadle__waiters_claim_all(&handle->awaiting_readiness[side], -EBADF, &access.woken);
        treadle__waiters_claim_all(&handle->awaiting_turn[side], -EBADF, &access.woken);
    }
    unlock(&access);
    for (unsigned pauses = 0; load_relaxed(&handle->attempts);) {
        treadle__back_off(&pauses);
    }
    treadle__table_tidy_at_shutdown();
    depart(access.m);

    const treadle_stream_ops *ops = borrowing.resource.ops;
    error = ops && ops->close ? ops->close(borrowing.resource.state) : 0;
    int close_error = treadle__handle_give_back(&borrowing);
    return error ? error : close_error;
}
