/* What the calls on a handle share: finding its resource, keeping that alive, and waiting for it.
 */
#ifndef TREADLE_IO_HANDLE_H
#define TREADLE_IO_HANDLE_H

#include <treadle/stream.h>

#include "os/base.h"

/* How bytes get in and out. */
enum kind {
    KIND_NONE,
    KIND_TCP,      /* the only kind on which a short read proves that nothing is left */
    KIND_SOCKET,   /* any other stream socket */
    KIND_DATAGRAM, /* a socket that keeps the bounds of messages */
    KIND_LISTENER,
    KIND_PIPE,     /* never set non-blocking, since it may be shared: each call asks not to wait */
    KIND_TERMINAL, /* through a non-blocking descriptor of our own */
    KIND_BLOCKING, /* polled first, and then called on the goroutine's thread */
    KIND_FILE,     /* called on the goroutine's thread */
    KIND_STREAM,   /* a table of functions */
    KIND_WATCH,    /* only waited for */
};

/* An id is a serial number, the kind and the index of a record, from the top down. */
enum { INDEX_BITS = 24, KIND_BITS = 4 };

static inline enum kind kind_of(treadle_io io) {
    return (enum kind)((io.id >> INDEX_BITS) & ((1U << KIND_BITS) - 1));
}

struct resource {
    int fd;           /* for system calls and the poller; -1 in a stream */
    int user_fd;      /* the one that users know, which is nearly always `fd` too */
    bool foreign;     /* `user_fd` is not ours to close */
    uint8_t accepts;  /* a listener's: the kind of its connections */
    uint16_t events;  /* a watch's: what ends a wait */
    unsigned portion; /* if not 0: the most that can be written, once polled, without blocking */
    const treadle_stream_ops *ops; /* any kind may have `close` and `destroy` */
    void *state;
    treadle_io transport;
};

static inline struct resource resource_of(int fd) {
    return (struct resource){.fd = fd, .user_fd = fd};
}

/* On failure the resource stays the caller's. */
int treadle__handle_new(treadle_io *out, enum kind kind, const struct resource *resource);

/* For a descriptor that we made, which is closed on failure. `fd` may be an error, to pass on. */
int treadle__handle_own(treadle_io *out, enum kind kind, int fd);

bool treadle__handle_is_open(treadle_io io);

/* From now on, a short read of this handle proves nothing. */
void treadle__handle_distrust_short_reads(treadle_io io);

/* Each side of a handle has its own readiness and its own turn. */
enum side { SIDE_READ, SIDE_WRITE, NO_SIDE };

/* For a change that the kernel does not report: has those who wait on this side try again. */
void treadle__handle_stir(treadle_io io, enum side side);

/* One system call that cannot block. It runs inside the runtime. */
typedef ssize_t attempt_fn(const struct resource *resource, void *arg);

struct call {
    treadle_io io;
    enum side side;
    treadle_deadline deadline;
    size_t size; /* a smaller result is short */
    /* A short result keeps the turn for the next attempt; any other gives it up. */
    enum { NEEDS_NO_TURN, NEEDS_TURN, HAS_TURN } turn;
};

/* Attempts until the result is not -EAGAIN, waiting for readiness in between. */
ssize_t treadle__handle_attempt(struct call *call, attempt_fn *attempt, void *arg);

/* For work that may block or wait: the resource outlives a close until it has been given back.
 * With a side, the borrower also waits for that side's turn, and has it meanwhile. */
struct borrowing {
    struct handle *handle;
    enum side side;
    struct resource resource;
};

int treadle__handle_borrow(struct borrowing *borrowing, treadle_io io, enum side side,
                           treadle_deadline deadline);

/* If that is what closes the descriptor, it returns the result. */
int treadle__handle_give_back(const struct borrowing *borrowing);

#endif
