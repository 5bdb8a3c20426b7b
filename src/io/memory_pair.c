/* A connection in memory: two rings of bytes, one for each direction.
 *
 * A stream runs one read and one write at a time, so each ring has one producer and one consumer,
 * and needs no lock. Each of them, when it cannot go on, waits on a channel that remembers one
 * nudge. Whoever changes anything that the other tests nudges it afterwards. */
#include <string.h>
#include <treadle/chan.h>
#include <treadle/stream.h>

#include "io/common.h"
#include "os/sanitizer.h"

enum { DEFAULT_RING_CAPACITY = 64 * 1024 };

struct ring {
    _Atomic uint64_t produced, consumed; /* totals; each is released by its one writer */
    atomic_bool ended;                   /* nothing more will be produced */
    treadle_chan *producer_nudges, *consumer_nudges;
    size_t capacity;
    char *bytes;
};

struct end {
    struct connection *connection;
    struct end *peer;
    struct ring incoming;
    atomic_bool closed;
};

struct connection {
    struct end ends[2];
    atomic_int live_ends;
    char bytes[];
};

static void nudge(treadle_chan *nudges) {
    full_fence();
    (void)treadle_chan_send(nudges, NULL, TREADLE_NOW);
}

/* The longest stretch of at most `n` bytes that begins at a total, and does not wrap. */
static struct iovec stretch(const struct ring *ring, uint64_t total, size_t n) {
    size_t offset = total % ring->capacity;
    return (struct iovec){ring->bytes + offset, smaller(n, ring->capacity - offset)};
}

static size_t take(struct ring *ring, char *buf, size_t n) {
    uint64_t consumed = load_relaxed(&ring->consumed);
    n = smaller(n, load_acquire(&ring->produced) - consumed);
    if (n) {
        struct iovec first = stretch(ring, consumed, n);
        race_acquire(&ring->produced);
        memcpy(buf, first.iov_base, first.iov_len);
        memcpy(buf + first.iov_len, ring->bytes, n - first.iov_len);
        race_release(&ring->consumed);
        store_release(&ring->consumed, consumed + n);
        nudge(ring->producer_nudges);
    }
    return n;
}

static size_t put(struct ring *ring, const char *buf, size_t n) {
    uint64_t produced = load_relaxed(&ring->produced);
    n = smaller(n, ring->capacity - (produced - load_acquire(&ring->consumed)));
    if (n) {
        struct iovec first = stretch(ring, produced, n);
        race_acquire(&ring->consumed);
        memcpy(first.iov_base, buf, first.iov_len);
        memcpy(ring->bytes, buf + first.iov_len, n - first.iov_len);
        race_release(&ring->produced);
        store_release(&ring->produced, produced + n);
        nudge(ring->consumer_nudges);
    }
    return n;
}

/* A nudge that finds one pending is dropped without the channel's lock, and so orders nothing. The
 * fences here and in nudge() make whoever takes the pending one see the change. */
static int await_nudge(treadle_chan *nudges, treadle_deadline deadline) {
    int error = treadle_chan_recv(nudges, NULL, deadline);
    full_fence();
    return error;
}

static ssize_t read_end(void *state, void *buf, size_t n, treadle_deadline deadline) {
    struct end *end = state;
    int error = 0;
    while (!error) {
        if (load_acquire(&end->closed)) {
            return -EBADF;
        }
        bool ended = load_acquire(&end->incoming.ended); /* first, or the last bytes are missed */
        size_t got = take(&end->incoming, buf, n);
        if (ended) {
            race_acquire(&end->incoming.ended);
        }
        if (got || ended) {
            return (ssize_t)got;
        }
        error = await_nudge(end->incoming.consumer_nudges, deadline);
    }
    return error;
}

static int write_end(void *state, const void *buf, size_t n, size_t *written,
                     treadle_deadline deadline) {
    struct end *end = state;
    struct ring *outgoing = &end->peer->incoming;
    int error = 0;
    while (!error) {
        bool ended = load_acquire(&outgoing->ended); /* first, since a close sets it second */
        if (load_acquire(&end->closed)) {
            return -EBADF;
        }
        if (ended || load_acquire(&end->peer->closed)) {
            return -EPIPE;
        }
        *written += put(outgoing, (const char *)buf + *written, n - *written);
        if (*written == n) {
            return 0;
        }
        error = await_nudge(outgoing->producer_nudges, deadline);
    }
    return error;
}

static void nudge_both(struct ring *ring) {
    nudge(ring->producer_nudges);
    nudge(ring->consumer_nudges);
}

static int end_writing(void *state) {
    struct end *end = state;
    race_release(&end->peer->incoming.ended);
    store_release(&end->peer->incoming.ended, true);
    nudge_both(&end->peer->incoming);
    return 0;
}

static int close_end(void *state) {
    struct end *end = state;
    store_release(&end->closed, true);
    nudge_both(&end->incoming);
    return end_writing(end);
}

static void free_connection(struct connection *connection) {
    for (int i = 0; i < 2; i++) {
        treadle_chan_release(connection->ends[i].incoming.producer_nudges);
        treadle_chan_release(connection->ends[i].incoming.consumer_nudges);
    }
    free_keeping_errno(connection);
}

static void destroy_end(void *state) {
    struct end *end = state;
    race_release(&end->connection->live_ends);
    if (atomic_fetch_sub(&end->connection->live_ends, 1) == 1) {
        race_acquire(&end->connection->live_ends);
        free_connection(end->connection);
    }
}

static const treadle_stream_ops memory_ops = {.read = read_end,
                                              .write = write_end,
                                              .close_write = end_writing,
                                              .close = close_end,
                                              .destroy = destroy_end};

static struct connection *new_connection(size_t capacity) {
    struct connection *connection =
        capacity <= SSIZE_MAX ? allocate_with_buffer(sizeof *connection, 2 * capacity) : NULL;
    if (!connection) {
        return NULL;
    }
    bool complete = true;
    for (int i = 0; i < 2; i++) {
        struct end *end = &connection->ends[i];
        *end = (struct end){.connection = connection, .peer = &connection->ends[1 - i]};
        end->incoming.capacity = capacity;
        end->incoming.bytes = connection->bytes + (size_t)i * capacity;
        end->incoming.producer_nudges = treadle_chan_new(0, 1);
        end->incoming.consumer_nudges = treadle_chan_new(0, 1);
        complete = complete && end->incoming.producer_nudges && end->incoming.consumer_nudges;
    }
    if (!complete) {
        free_connection(connection);
        return NULL;
    }
    atomic_init(&connection->live_ends, 2);
    return connection;
}

int treadle_memory_pair(treadle_io *a, treadle_io *b, size_t capacity) {
    const treadle_io none = {0};
    *a = *b = none;
    struct connection *connection = new_connection(capacity ? capacity : DEFAULT_RING_CAPACITY);
    if (!connection) {
        return -ENOMEM;
    }
    int error = treadle_stream_new(a, &memory_ops, &connection->ends[0], none);
    if (error) {
        free_connection(connection);
        return error;
    }
    error = treadle_stream_new(b, &memory_ops, &connection->ends[1], none);
    if (error) {
        destroy_end(&connection->ends[1]);
        treadle_close(*a);
        *a = none;
    }
    return error;
}
