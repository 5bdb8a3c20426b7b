/* Calls that reach a handle's descriptor or state, and are safe against a close. */
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "io/common.h"
#include "io/handle.h"
#include "os/socket.h"

enum { TCP_UPPER_LAYER = 31 }; /* TCP_ULP, which not every libc names */

/* Borrows the handle at the bottom of a stack of streams. */
static int borrow_descriptor(struct borrowing *borrowing, treadle_io *io) {
    for (;;) {
        int error = treadle__handle_borrow(borrowing, *io, NO_SIDE, TREADLE_NOW);
        if (error || kind_of(*io) != KIND_STREAM) {
            return error;
        }
        *io = borrowing->resource.transport;
        treadle__handle_give_back(borrowing);
        if (!io->id) {
            return -ENOTSUP;
        }
    }
}

int treadle_io_control(treadle_io io, int (*fn)(int fd, void *arg), void *arg) {
    KEEP_ERRNO;
    struct borrowing borrowing;
    int result = borrow_descriptor(&borrowing, &io);
    if (result == 0) {
        result = fn(borrowing.resource.user_fd, arg);
        treadle__handle_give_back(&borrowing);
    }
    return result;
}

int treadle_stream_control(treadle_io io, const treadle_stream_ops *ops,
                           int (*fn)(void *state, void *arg), void *arg) {
    KEEP_ERRNO;
    struct borrowing borrowing;
    int result = treadle__handle_borrow(&borrowing, io, NO_SIDE, TREADLE_NOW);
    if (result == 0) {
        const struct resource *resource = &borrowing.resource;
        result = ops && resource->ops == ops ? fn(resource->state, arg) : -EINVAL;
        treadle__handle_give_back(&borrowing);
    }
    return result;
}

int treadle_close_write(treadle_io io) {
    KEEP_ERRNO;
    struct borrowing borrowing;
    int error = treadle__handle_borrow(&borrowing, io, NO_SIDE, TREADLE_NOW);
    if (error) {
        return error;
    }
    const struct resource *resource = &borrowing.resource;
    if (kind_of(io) != KIND_STREAM) {
        error = treadle__os_shut_down_writing(resource->fd);
        treadle__handle_stir(io, SIDE_WRITE); /* a full Unix socket has no event for this */
    } else {
        error = resource->ops->close_write ? resource->ops->close_write(resource->state) : -ENOTSUP;
    }
    treadle__handle_give_back(&borrowing);
    return error;
}

static int tell_descriptor(int fd, void *unused) {
    (void)unused;
    return fd;
}

int treadle_io_fd(treadle_io io) {
    return treadle_io_control(io, tell_descriptor, NULL);
}

static int get_local_address(int fd, void *out) {
    return treadle__os_local_address(fd, out);
}

static int get_peer_address(int fd, void *out) {
    return treadle__os_peer_address(fd, out);
}

static int get_address(treadle_io io, int (*get)(int fd, void *out), treadle_address *out) {
    int error = treadle_io_control(io, get, out);
    if (error) {
        *out = (treadle_address){0};
    }
    return error;
}

int treadle_own_address(treadle_io io, treadle_address *out) {
    return get_address(io, get_local_address, out);
}

int treadle_peer_address(treadle_io io, treadle_address *out) {
    return get_address(io, get_peer_address, out);
}

int treadle_set_socket_option(treadle_io io, int level, int name, const void *value, size_t size) {
    struct borrowing borrowing;
    int error = size > INT_MAX ? -EINVAL : borrow_descriptor(&borrowing, &io);
    if (error) {
        return error;
    }
    if (level == IPPROTO_TCP && name == TCP_UPPER_LAYER) { /* such as TLS, which reads by records */
        treadle__handle_distrust_short_reads(io);
    }
    error = treadle__os_set_option(borrowing.resource.fd, level, name, value, (socklen_t)size);
    treadle__handle_give_back(&borrowing);
    return error;
}

int treadle_get_socket_option(treadle_io io, int level, int name, void *value, size_t size) {
    struct borrowing borrowing;
    int result = borrow_descriptor(&borrowing, &io);
    if (result == 0) {
        result = treadle__os_get_option(borrowing.resource.fd, level, name, value,
                                        (socklen_t)smaller(size, INT_MAX));
        treadle__handle_give_back(&borrowing);
    }
    return result;
}
