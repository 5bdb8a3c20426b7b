/* A channel's inside, for select and for the things that feed channels.
 *
 * Under the latch: receivers wait only while the buffer is empty, senders only while it is full,
 * and nobody waits once it is closed. A channel comes from the heap, and outlives a shutdown. */
#ifndef TREADLE_SYNC_CHAN_H
#define TREADLE_SYNC_CHAN_H

#include <string.h>
#include <treadle/chan.h>

#include "sched/wait.h"

enum chan_signal { SIGNAL_ABSENT, SIGNAL_LOWERED, SIGNAL_RAISED }; /* see chan_fd.c */

enum {
    RESUME_TICKER = 1U << 0, /* see timer.c */
    WIPE_SLOT = 1U << 1,     /* or a collector would keep what the value pointed to */
};

/* The atomic fields are written under the latch, and read by select without it. */
struct treadle_chan {
    struct latch latch;
    atomic_bool closed;
    _Atomic uint8_t signal;
    _Atomic size_t sent, received; /* values so far, whether buffered or handed over; they wrap */
    size_t capacity, elem_size;
    struct list receivers, senders;
    char *next_in, *next_out, *end;
    _Atomic size_t references;
    struct treadle_timer *timer; /* that feeds it, if any; freed with it */
    int fd;                      /* unless the signal is absent */
    _Atomic uint16_t shutdowns;  /* of the runtime, when its ticker was set */
    uint8_t duties;              /* of a receive */
    alignas(uint64_t) char buffer[];
};

enum { WOULD_WAIT = -EAGAIN };

void treadle__chan_set_signal(treadle_chan *chan, enum chan_signal signal);

/* Under the latch, whenever there is something new to receive. */
ALWAYS_INLINE void chan_raise_signal(treadle_chan *chan) {
    if (unlikely(load_relaxed(&chan->signal) == SIGNAL_LOWERED)) {
        treadle__chan_set_signal(chan, SIGNAL_RAISED);
    }
}

ALWAYS_INLINE size_t chan_length(const treadle_chan *chan) {
    return load_relaxed(&chan->sent) - load_relaxed(&chan->received);
}

/* Whether chan_copy() needs no call. */
ALWAYS_INLINE bool chan_has_word_elems(const treadle_chan *chan) {
    return chan->elem_size == sizeof(uint64_t) || chan->elem_size == sizeof(uint32_t) ||
           chan->elem_size == 0;
}

ALWAYS_INLINE void chan_copy(const treadle_chan *chan, void *to, const void *from) {
    size_t size = chan->elem_size;
    if (likely(size == sizeof(uint64_t))) {
        memcpy(to, from, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        memcpy(to, from, sizeof(uint32_t));
    } else if (size > 0) {
        memcpy(to, from, size);
    }
}

ALWAYS_INLINE char *chan_slot_after(treadle_chan *chan, char *slot) {
    slot += chan->elem_size;
    return slot == chan->end ? chan->buffer : slot;
}

ALWAYS_INLINE void chan_push(treadle_chan *chan, const void *elem) {
    char *slot = chan->next_in;
    chan->next_in = chan_slot_after(chan, slot);
    add_unshared(&chan->sent, 1);
    chan_copy(chan, slot, elem);
}

ALWAYS_INLINE void chan_pop(treadle_chan *chan, void *elem) {
    char *slot = chan->next_out;
    chan->next_out = chan_slot_after(chan, slot);
    add_unshared(&chan->received, 1);
    if (likely(elem)) {
        chan_copy(chan, elem, slot);
    }
}

ALWAYS_INLINE void chan_hand_over(treadle_chan *chan, void *to, const void *from) {
    add_unshared(&chan->sent, 1);
    add_unshared(&chan->received, 1);
    if (likely(to)) {
        chan_copy(chan, to, from);
    }
}

/* For ThreadSanitizer: a send comes before its receive, and that before the send which next needs
 * the slot. A waiter does not know its slot, so it stands behind the whole queue. */
ALWAYS_INLINE void chan_race_on_exchange(const treadle_chan *chan, treadle_op op,
                                         const struct waiter *partner) {
    if (!UNDER_TSAN) {
        return;
    }
    if (chan->capacity == 0) {
        race_acquire(goroutine_offer(partner->g));
        return;
    }
    size_t number = load_relaxed(op == TREADLE_SEND ? &chan->sent : &chan->received);
    const void *slot = chan->elem_size ? chan->buffer + number % chan->capacity * chan->elem_size
                                       : (const void *)&chan->next_in;
    if (op == TREADLE_RECV || number >= chan->capacity) {
        race_acquire(slot);
        race_acquire(op == TREADLE_SEND ? &chan->receivers : &chan->senders);
    }
    race_release(slot);
}

ALWAYS_INLINE void chan_race_on_wait(const struct list *queue, const struct goroutine *g) {
    race_release(queue);
    race_release(goroutine_offer(g));
}

/* These two are called under the latch, and return 0, -EPIPE or WOULD_WAIT. If they set `*partner`,
 * the caller must wake it. */

ALWAYS_INLINE int chan_try_send(treadle_chan *chan, const void *elem, struct goroutine **partner) {
    if (unlikely(load_relaxed(&chan->closed))) {
        race_acquire(&chan->closed);
        return -EPIPE;
    }
    struct waiter *receiver = waiter_claim_first(&chan->receivers, 0);
    if (receiver) {
        chan_race_on_exchange(chan, TREADLE_SEND, receiver);
        chan_hand_over(chan, receiver->data, elem);
        *partner = receiver->g;
    } else if (chan_length(chan) < chan->capacity) {
        chan_race_on_exchange(chan, TREADLE_SEND, NULL);
        chan_push(chan, elem);
        chan_raise_signal(chan);
    } else {
        return WOULD_WAIT;
    }
    return 0;
}

ALWAYS_INLINE int chan_try_recv(treadle_chan *chan, void *elem, struct goroutine **partner) {
    struct waiter *sender = waiter_claim_first(&chan->senders, 0);
    if (chan_length(chan) > 0) {
        char *slot = chan->next_out;
        chan_race_on_exchange(chan, TREADLE_RECV, NULL);
        chan_pop(chan, elem);
        if (unlikely(chan->duties & WIPE_SLOT)) {
            memset(slot, 0, chan->elem_size);
        }
        if (sender) {
            chan_push(chan, sender->data);
        }
    } else if (sender) {
        chan_race_on_exchange(chan, TREADLE_RECV, sender);
        chan_hand_over(chan, elem, sender->data);
    } else if (load_relaxed(&chan->closed)) {
        race_acquire(&chan->closed);
        return -EPIPE;
    } else {
        if (unlikely(load_relaxed(&chan->signal) == SIGNAL_RAISED)) {
            treadle__chan_set_signal(chan, SIGNAL_LOWERED);
        }
        return WOULD_WAIT;
    }
    if (sender) {
        *partner = sender->g;
    }
    return 0;
}

ALWAYS_INLINE int chan_try(treadle_chan *chan, treadle_op op, void *elem,
                           struct goroutine **partner) {
    return op == TREADLE_SEND ? chan_try_send(chan, elem, partner)
                              : chan_try_recv(chan, elem, partner);
}

void treadle__ticker_resume(struct machine *m, struct treadle_timer *ticker);

/* Releases the latch after chan_try(). No other latch may be held. */
ALWAYS_INLINE void chan_unlatch(struct machine *m, treadle_chan *chan, treadle_op op) {
    if (op == TREADLE_RECV && unlikely(chan->duties & RESUME_TICKER)) {
        chan->duties &= ~RESUME_TICKER;
        latch_release(m, &chan->latch, RANK_OBJECT);
        treadle__ticker_resume(m, chan->timer);
    } else {
        latch_release(m, &chan->latch, RANK_OBJECT);
    }
}

/* These take the latch, never wait, and add whoever must be woken to `woken`. */
int treadle__chan_offer(struct machine *m, treadle_chan *chan, const void *elem,
                        struct queue *woken);
int treadle__chan_take(struct machine *m, treadle_chan *chan, void *elem, struct queue *woken);
int treadle__chan_close(struct machine *m, treadle_chan *chan, struct queue *woken);

#endif
