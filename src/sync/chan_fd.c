/* A channel's descriptor, an eventfd that mirrors its `signal`:
 *
 *   ABSENT  -->  LOWERED  <-->  RAISED
 *
 * Whatever gives a receiver something to find raises it, and a receive that finds nothing lowers
 * it, so a burst costs two system calls. They are made under the latch, after which the channel
 * may be freed. */
#include "os/epoll.h"
#include "os/file.h"
#include "sched/loan.h"
#include "sync/chan.h"

void treadle__chan_set_signal(treadle_chan *chan, enum chan_signal signal) {
    store_release(&chan->signal, signal);
    (signal == SIGNAL_RAISED ? treadle__os_event_raise : treadle__os_event_clear)(chan->fd);
}

static void adopt(treadle_chan *chan, int fd) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    latch_acquire(m, &chan->latch, RANK_OBJECT);
    if (load_relaxed(&chan->signal) == SIGNAL_ABSENT) {
        chan->fd = fd;
        store_release(&chan->signal, SIGNAL_LOWERED);
        if (chan_length(chan) > 0 || !list_is_empty(&chan->senders) ||
            load_relaxed(&chan->closed)) {
            chan_raise_signal(chan);
        }
    }
    latch_release(m, &chan->latch, RANK_OBJECT);
    leave(m);
}

int treadle_chan_fd(treadle_chan *chan) {
    if (!chan) {
        return -EINVAL;
    }
    if (load_acquire(&chan->signal) == SIGNAL_ABSENT) {
        int fd = treadle__os_event_new();
        if (fd < 0) {
            return fd;
        }
        adopt(chan, fd);
        if (chan->fd != fd) { /* Another caller was quicker. */
            treadle__os_close(fd);
        }
    }
    return chan->fd;
}
