#include "sync/chan.h"

#include "os/file.h"
#include "os/heap.h"
#include "os/report.h"
#include "sched/loan.h"
#include "sched/ready.h"
#include "sched/waiting.h"

treadle_chan *treadle_chan_new(size_t elem_size, size_t capacity) {
    size_t size = 0;
    if (__builtin_mul_overflow(elem_size, capacity, &size) || elem_size > PTRDIFF_MAX / 2 ||
        size > PTRDIFF_MAX / 2) {
        return NULL;
    }
    treadle_chan *chan = heap_alloc(sizeof *chan + size);
    if (!chan) {
        return NULL;
    }
    *chan = (treadle_chan){.capacity = capacity,
                           .elem_size = elem_size,
                           .next_in = chan->buffer,
                           .next_out = chan->buffer,
                           .end = chan->buffer + size,
                           .references = 1,
                           .duties = treadle__heap.is_scanned ? WIPE_SLOT : 0};
    return chan;
}

treadle_chan *treadle_chan_retain(treadle_chan *chan) {
    if (chan) {
        atomic_fetch_add_explicit(&chan->references, 1, memory_order_relaxed);
    }
    return chan;
}

void treadle_chan_release(treadle_chan *chan) {
    if (!chan || (load_acquire(&chan->references) != 1 &&
                  atomic_fetch_sub_explicit(&chan->references, 1, memory_order_acq_rel) != 1)) {
        return;
    }
    if (unlikely(load_relaxed(&chan->signal) != SIGNAL_ABSENT)) {
        treadle__os_close(chan->fd);
    }
    if (chan->timer) {
        heap_free(chan->timer);
    }
    heap_free(chan);
}

size_t treadle_chan_len(treadle_chan *chan) {
    if (!chan) {
        return 0;
    }
    struct machine *m = enter_first(ENTRY_STAYING);
    latch_acquire(m, &chan->latch, RANK_OBJECT);
    size_t length = chan_length(chan);
    latch_release(m, &chan->latch, RANK_OBJECT);
    leave(m);
    return length;
}

size_t treadle_chan_cap(treadle_chan *chan) {
    return chan ? chan->capacity : 0;
}

ALWAYS_INLINE const char *name_of(treadle_op op) {
    return op == TREADLE_SEND ? "chan send" : "chan receive";
}

/* The latch is held. Leaves the runtime. */
ALWAYS_INLINE int wait_for_partner(struct machine *m, treadle_chan *chan, treadle_op op, void *elem,
                                   int64_t deadline) {
    struct list *queue = op == TREADLE_SEND ? &chan->senders : &chan->receivers;
    struct waiter waiter;
    waiter.data = elem;
    if (deadline != 0) {
        chan_race_on_wait(queue, m->g);
    }
    if (op == TREADLE_SEND && deadline != 0) {
        chan_raise_signal(chan);
    }
    if (likely(wait_is_plain(m->g, deadline))) {
        leave(wait_plainly(m, &chan->latch, queue, &waiter, name_of(op)));
        return waiter.result; /* NOLINT(clang-analyzer-core.uninitialized.*): the waker set it */
    }
    struct machine *moved = m;
    int result = treadle__wait_in(&moved, &chan->latch, queue, &waiter,
                                  (struct wait_terms){name_of(op), deadline, 0});
    leave(moved);
    return result;
}

/* The latch is held. Leaves the runtime. */
ALWAYS_INLINE int exchange(struct machine *m, treadle_chan *chan, treadle_op op, void *elem,
                           int64_t deadline) {
    struct goroutine *partner = NULL;
    int result = chan_try(chan, op, elem, &partner);
    if (result == WOULD_WAIT) {
        return wait_for_partner(m, chan, op, elem, deadline);
    }
    chan_unlatch(m, chan, op);
    if (partner) {
        wake(m, partner);
    }
    leave(m);
    return result;
}

static NOINLINE int send_latched(treadle_chan *chan, void *elem, int64_t deadline,
                                 struct machine *m) {
    return exchange(m, chan, TREADLE_SEND, elem, deadline);
}

static NOINLINE int recv_latched(treadle_chan *chan, void *elem, int64_t deadline,
                                 struct machine *m) {
    return exchange(m, chan, TREADLE_RECV, elem, deadline);
}

static NOINLINE int latch_and_exchange(treadle_chan *chan, void *elem, int64_t deadline,
                                       struct machine *m, treadle_op op) {
    treadle__latch_acquire_unbiased(m, &chan->latch, RANK_OBJECT);
    return (op == TREADLE_SEND ? send_latched : recv_latched)(chan, elem, deadline, m);
}

/* Every way in but the usual one. `m` is NULL if the entry is only half made. */
static NOINLINE int operate_slowly(treadle_chan *chan, void *elem, int64_t deadline,
                                   struct machine *m, treadle_op op) {
    m = m ? m : treadle__enter_slowly(entry_for((treadle_deadline){deadline}));
    int result = -ECANCELED;
    if (!is_cancelled(m->g, deadline)) {
        if (chan) {
            latch_acquire(m, &chan->latch, RANK_OBJECT);
            return (op == TREADLE_SEND ? send_latched : recv_latched)(chan, elem, deadline, m);
        }
        result = treadle__wait_alone(&m, (struct wait_terms){"a NULL chan", deadline, 0});
    }
    leave(m);
    return result;
}

ALWAYS_INLINE bool is_simply_buffered(const treadle_chan *chan, treadle_op op) {
    if (op == TREADLE_SEND) {
        return chan_length(chan) < chan->capacity && list_is_empty(&chan->receivers) &&
               !load_relaxed(&chan->closed) && load_relaxed(&chan->signal) != SIGNAL_LOWERED;
    }
    return chan_length(chan) > 0 && list_is_empty(&chan->senders) && !chan->duties;
}

/* All other cases end in a tail call, so that the commonest needs no stack frame. */
ALWAYS_INLINE int operate(treadle_chan *chan, treadle_op op, void *elem, int64_t deadline) {
    struct machine *m = treadle__self;
    if (!try_enter(m)) {
        return operate_slowly(chan, elem, deadline, NULL, op);
    }
    if (unlikely(!chan || is_cancelled(m->g, deadline))) {
        return operate_slowly(chan, elem, deadline, m, op);
    }
    if (!latch_try_bias(m, &chan->latch, RANK_OBJECT)) {
        return latch_and_exchange(chan, elem, deadline, m, op);
    }
    if (!is_simply_buffered(chan, op) || !chan_has_word_elems(chan) || UNDER_TSAN) {
        return (op == TREADLE_SEND ? send_latched : recv_latched)(chan, elem, deadline, m);
    }
    if (op == TREADLE_SEND) {
        chan_push(chan, elem);
    } else {
        chan_pop(chan, elem);
    }
    latch_release_as(m, &chan->latch, RANK_OBJECT, true);
    leave(m);
    return 0;
}

int treadle_chan_send(treadle_chan *chan, const void *elem, treadle_deadline deadline) {
    return operate(chan, TREADLE_SEND, (void *)elem, deadline.ns);
}

int treadle_chan_recv(treadle_chan *chan, void *elem, treadle_deadline deadline) {
    return operate(chan, TREADLE_RECV, elem, deadline.ns);
}

static int try_once(struct machine *m, treadle_chan *chan, treadle_op op, void *elem,
                    struct queue *woken) {
    struct goroutine *partner = NULL;
    latch_acquire(m, &chan->latch, RANK_OBJECT);
    int result = chan_try(chan, op, elem, &partner);
    bool pauses_ticker = chan->timer && op == TREADLE_SEND && result == WOULD_WAIT;
    chan->duties = (chan->duties & ~RESUME_TICKER) | (pauses_ticker ? RESUME_TICKER : 0);
    latch_release(m, &chan->latch, RANK_OBJECT);
    if (partner) {
        queue_push(woken, partner);
    }
    return result;
}

int treadle__chan_offer(struct machine *m, treadle_chan *chan, const void *elem,
                        struct queue *woken) {
    return try_once(m, chan, TREADLE_SEND, (void *)elem, woken);
}

int treadle__chan_take(struct machine *m, treadle_chan *chan, void *elem, struct queue *woken) {
    return try_once(m, chan, TREADLE_RECV, elem, woken);
}

int treadle__chan_close(struct machine *m, treadle_chan *chan, struct queue *woken) {
    latch_acquire(m, &chan->latch, RANK_OBJECT);
    bool was_closed = load_relaxed(&chan->closed);
    race_release(&chan->closed);
    store_relaxed(&chan->closed, true);
    atomic_thread_fence(memory_order_release); /* pairs with the one in looks_closed() */
    chan_raise_signal(chan);
    treadle__waiters_claim_all(&chan->receivers, -EPIPE, woken);
    treadle__waiters_claim_all(&chan->senders, -EPIPE, woken);
    latch_release(m, &chan->latch, RANK_OBJECT);
    return was_closed ? -EPIPE : 0;
}

int treadle_chan_close(treadle_chan *chan) {
    if (!chan) {
        treadle__fatal("close of a NULL channel");
    }
    struct machine *m = enter_first(ENTRY_STAYING);
    struct queue woken = {0};
    int result = treadle__chan_close(m, chan, &woken);
    treadle__wake_all(m, &woken);
    leave(m);
    return result;
}
