/* Reading and writing, for each kind of handle. */
#include <fcntl.h>
#include <string.h>
#include <treadle/net.h>
#include <treadle/sched.h>

#include "io/common.h"
#include "io/sockets.h"
#include "os/descriptor.h"
#include "os/socket.h"

enum { GATHER_SIZE = 4096 };

/* For a call with nothing to transfer. */
static int check_open(treadle_io io, treadle_deadline deadline) {
    int error = check_cancellation(deadline);
    return error || treadle__handle_is_open(io) ? error : -EBADF;
}

static ssize_t attempt_poll(const struct resource *resource, void *side) {
    bool reading = *(enum side *)side == SIDE_READ;
    int events = treadle__os_poll(resource->fd, reading ? POLLIN : POLLOUT);
    if (events) {
        return events;
    }
    int access = treadle__os_file_flags(resource->fd) & O_ACCMODE;
    return access == (reading ? O_WRONLY : O_RDONLY) ? -EBADF : -EAGAIN;
}

/* Waits until the kernel says that a transfer will not block. The caller has the turn, so only
 * another process can prove that wrong. */
static int await_readiness(treadle_io io, enum side side, treadle_deadline deadline) {
    if (kind_of(io) == KIND_FILE) {
        return 0;
    }
    struct call call = {io, side, deadline, 0, NEEDS_NO_TURN};
    return (int)min_i64(treadle__handle_attempt(&call, attempt_poll, &side), 0);
}

static bool should_repeat(treadle_io io, ssize_t result) {
    return result == -EINTR || (result == -EAGAIN && kind_of(io) != KIND_FILE);
}

/* A pipe that the kernel cannot be asked not to wait for must be treated as blocking. */
static bool must_block(enum kind kind, ssize_t result) {
    return unlikely(result == -EOPNOTSUPP) && kind == KIND_PIPE;
}

struct incoming {
    enum kind kind;
    void *buf;
    size_t size;
    treadle_address *from;
};

static ssize_t attempt_read(const struct resource *resource, void *arg) {
    const struct incoming *in = arg;
    switch (in->kind) {
    case KIND_DATAGRAM: {
        ssize_t size = os_receive(resource->fd, in->buf, in->size, MSG_TRUNC, in->from);
        return size > 0 && (size_t)size > in->size ? -EMSGSIZE : size;
    }
    case KIND_PIPE:
    case KIND_TERMINAL:
        return treadle__os_read(resource->fd, in->buf, in->size, in->kind == KIND_PIPE);
    default:
        return os_receive(resource->fd, in->buf, in->size, 0, NULL);
    }
}

static ssize_t read_blocking(treadle_io io, int fd, void *buf, size_t n,
                             treadle_deadline deadline) {
    ssize_t result;
    do {
        result = await_readiness(io, SIDE_READ, deadline);
        if (result == 0) {
            treadle_syscall_enter();
            result = treadle__os_read(fd, buf, n, false);
            treadle_syscall_exit();
        }
    } while (should_repeat(io, result));
    return result;
}

static NOINLINE ssize_t read_borrowed(treadle_io io, void *buf, size_t n,
                                      treadle_deadline deadline) {
    KEEP_ERRNO;
    struct borrowing borrowing;
    ssize_t result = treadle__handle_borrow(&borrowing, io, SIDE_READ, deadline);
    if (result) {
        return result;
    }
    const struct resource *resource = &borrowing.resource;
    if (kind_of(io) != KIND_STREAM) {
        result = read_blocking(io, resource->fd, buf, n, deadline);
    } else {
        result =
            resource->ops->read ? resource->ops->read(resource->state, buf, n, deadline) : -ENOTSUP;
    }
    treadle__handle_give_back(&borrowing);
    return result;
}

static bool can_attempt(enum kind kind) {
    return kind < KIND_BLOCKING;
}

ssize_t treadle_read(treadle_io io, void *buf, size_t n, treadle_deadline deadline) {
    if (unlikely(n == 0)) {
        return check_open(io, deadline);
    }
    struct incoming in = {kind_of(io), buf, n, NULL};
    if (likely(can_attempt(in.kind))) {
        struct call call = {io, SIDE_READ, deadline, n, NEEDS_NO_TURN};
        ssize_t result = treadle__handle_attempt(&call, attempt_read, &in);
        if (!must_block(in.kind, result)) {
            return result;
        }
    }
    return read_borrowed(io, buf, n, deadline);
}

static int refuse_datagrams(treadle_io io) {
    return treadle__handle_is_open(io) ? -EPROTOTYPE : -EBADF;
}

ssize_t treadle_recv_from(treadle_io io, void *buf, size_t n, treadle_address *from,
                          treadle_deadline deadline) {
    if (from) {
        *from = (treadle_address){0};
    }
    struct incoming in = {kind_of(io), buf, n, from};
    struct call call = {io, SIDE_READ, deadline, n, NEEDS_NO_TURN};
    ssize_t result = in.kind == KIND_DATAGRAM ? treadle__handle_attempt(&call, attempt_read, &in)
                                              : refuse_datagrams(io);
    if (from && result < 0 && result != -EMSGSIZE) {
        from->size = 0;
    }
    return result;
}

/* What remains of a write. */
struct outgoing {
    enum kind kind;
    const struct iovec *parts; /* the first is not used up, unless `left` is 0 */
    size_t count;
    size_t offset; /* into the first */
    size_t left;
    const treadle_address *to;
};

static void advance(struct outgoing *out, size_t n) {
    out->left -= n;
    out->offset += n;
    while (out->count > 1 && out->offset >= out->parts->iov_len) {
        out->offset -= out->parts->iov_len;
        out->parts++;
        out->count--;
    }
}

/* The part of a write that goes into one call: some whole parts, or a piece of one. */
struct window {
    const struct iovec *parts;
    size_t count;
    size_t size;
    struct iovec piece;
};

ALWAYS_INLINE void open_window(struct window *window, const struct outgoing *out, size_t limit) {
    window->parts = out->parts;
    window->count = window->size = 0;
    size_t most = out->offset ? 0 : smaller(out->count, IOV_MAX);
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `most` bounds the index */
    while (window->count < most && out->parts[window->count].iov_len <= limit - window->size) {
        window->size += out->parts[window->count++].iov_len;
    }
    if (window->count == 0) {
        window->size = smaller(out->parts->iov_len - out->offset, limit);
        window->piece = (struct iovec){(char *)out->parts->iov_base + out->offset, window->size};
        window->parts = &window->piece;
        window->count = 1;
    }
}

/* Only a single part can have an address. It also spares the kernel a header to copy in. */
ALWAYS_INLINE ssize_t send_parts(int fd, const struct iovec *parts, size_t count,
                                 const treadle_address *to) {
    return likely(count == 1) ? os_send(fd, parts->iov_base, parts->iov_len, to)
                              : treadle__os_send_parts(fd, parts, count);
}

static ssize_t attempt_write(const struct resource *resource, void *arg) {
    const struct outgoing *out = arg;
    struct window window;
    open_window(&window, out, SIZE_MAX);
    switch (out->kind) {
    case KIND_PIPE:
        return treadle__os_write_quietly(resource->fd, window.parts, window.count, window.size,
                                         true);
    case KIND_TERMINAL:
        return treadle__os_write(resource->fd, window.parts, window.count, false);
    default:
        return send_parts(resource->fd, window.parts, window.count, NULL);
    }
}

static int write_by_attempts(treadle_io io, struct outgoing *out, treadle_deadline deadline) {
    struct call call = {io, SIDE_WRITE, deadline, 0, NEEDS_TURN};
    while (out->left) {
        call.size = out->left;
        ssize_t sent = treadle__handle_attempt(&call, attempt_write, out);
        if (sent < 0) {
            return (int)sent;
        }
        advance(out, (size_t)sent);
    }
    return 0;
}

static int write_blocking(treadle_io io, const struct resource *resource, struct outgoing *out,
                          treadle_deadline deadline) {
    int error = await_readiness(io, SIDE_WRITE, deadline);
    if (error) {
        return error;
    }
    struct window window;
    open_window(&window, out, resource->portion ? resource->portion : SIZE_MAX);
    treadle_syscall_enter();
    ssize_t sent = kind_of(io) == KIND_FILE
                       ? treadle__os_write(resource->fd, window.parts, window.count, false)
                       : treadle__os_write_quietly(resource->fd, window.parts, window.count,
                                                   window.size, false);
    treadle_syscall_exit();
    if (sent > 0) {
        advance(out, (size_t)sent);
    }
    if (sent > 0 || should_repeat(io, sent)) {
        return 0;
    }
    return sent ? (int)sent : -ENOSPC;
}

/* Small parts are gathered, since each write may cost a stream a record and a system call. */
static int write_stream(const struct resource *resource, struct outgoing *out,
                        treadle_deadline deadline) {
    if (!resource->ops->write) {
        return -ENOTSUP;
    }
    char gathered[GATHER_SIZE];
    const char *bytes = (const char *)out->parts->iov_base + out->offset;
    size_t size = out->parts->iov_len - out->offset;
    struct window window;
    open_window(&window, out, sizeof gathered);
    if (window.size > size) {
        bytes = gathered;
        size = 0;
        for (const struct iovec *part = window.parts; size < window.size; part++) {
            if (part->iov_len) {
                memcpy(gathered + size, part->iov_base, part->iov_len);
                size += part->iov_len;
            }
        }
    }
    size_t written = 0;
    int error = resource->ops->write(resource->state, bytes, size, &written, deadline);
    advance(out, error ? smaller(written, size) : size);
    return error;
}

static NOINLINE int write_borrowed(treadle_io io, struct outgoing *out, treadle_deadline deadline) {
    KEEP_ERRNO;
    struct borrowing borrowing;
    int error = treadle__handle_borrow(&borrowing, io, SIDE_WRITE, deadline);
    if (error) {
        return error;
    }
    while (out->left && !error) {
        error = kind_of(io) == KIND_STREAM ? write_stream(&borrowing.resource, out, deadline)
                                           : write_blocking(io, &borrowing.resource, out, deadline);
    }
    treadle__handle_give_back(&borrowing);
    return error;
}

static ssize_t attempt_datagram(const struct resource *resource, void *arg) {
    const struct outgoing *out = arg;
    ssize_t sent = send_parts(resource->fd, out->parts, out->count, out->to);
    return sent == -EAGAIN && out->to && out->to->storage.ss_family == AF_UNIX ? PEER_IS_FULL
                                                                               : sent;
}

/* The kernel takes a datagram whole or not at all, so its senders need not take turns. */
static int write_datagram(treadle_io io, struct outgoing *out, treadle_deadline deadline) {
    struct call call = {io, SIDE_WRITE, deadline, 0, NEEDS_NO_TURN};
    ssize_t sent = treadle__socket_attempt(&call, attempt_datagram, out);
    if (sent < 0) {
        return (int)sent;
    }
    out->left = 0;
    return 0;
}

static int write_all(treadle_io io, struct outgoing *out, treadle_deadline deadline) {
    if (out->kind == KIND_DATAGRAM) {
        return write_datagram(io, out, deadline);
    }
    if (unlikely(out->left == 0)) {
        return check_open(io, deadline);
    }
    advance(out, 0);
    if (likely(can_attempt(out->kind))) {
        int error = write_by_attempts(io, out, deadline);
        if (!must_block(out->kind, error)) {
            return error;
        }
    }
    return write_borrowed(io, out, deadline);
}

int treadle_writev(treadle_io io, const struct iovec *parts, size_t count, size_t *written,
                   treadle_deadline deadline) {
    size_t total = 0;
    bool too_large = false;
    for (size_t i = 0; i < count; i++) {
        too_large |= __builtin_add_overflow(total, parts[i].iov_len, &total);
    }
    struct outgoing out = {kind_of(io), parts, count, 0, total, NULL};
    int error = too_large || total > SSIZE_MAX ? -EINVAL : write_all(io, &out, deadline);
    if (written) {
        *written = total - out.left;
    }
    return error;
}

int treadle_write(treadle_io io, const void *buf, size_t n, size_t *written,
                  treadle_deadline deadline) {
    return treadle_writev(io, &(struct iovec){(void *)buf, n}, 1, written, deadline);
}

int treadle_send_to(treadle_io io, const void *buf, size_t n, const treadle_address *to,
                    treadle_deadline deadline) {
    struct outgoing out = {kind_of(io), &(struct iovec){(void *)buf, n}, 1, 0, n, to};
    return out.kind == KIND_DATAGRAM ? write_datagram(io, &out, deadline) : refuse_datagrams(io);
}
