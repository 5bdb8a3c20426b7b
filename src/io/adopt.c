/* Making handles from descriptors and tables of functions.
 *
 * O_NONBLOCK belongs to the open file, which the shell or a child may share, and which outlives us.
 * So it is set only on listeners, for which there is no other way. */
#include <treadle/sched.h>

#include "io/address.h"
#include "io/common.h"
#include "io/handle.h"
#include "io/sockets.h"
#include "os/descriptor.h"
#include "os/file.h"
#include "os/socket.h"

/* A terminal that polls as writable has room for this much, unless it adds to what is written. */
enum { TERMINAL_PORTION = 256 };

static int classify(struct resource *resource) {
    struct stat status;
    int error = treadle__os_status(resource->fd, &status);
    if (error) {
        return error;
    }
    switch (status.st_mode & S_IFMT) {
    case S_IFSOCK:
        return treadle__socket_classify(resource);
    case S_IFIFO:
        resource->portion = PIPE_BUF;
        return KIND_PIPE;
    case S_IFREG:
    case S_IFBLK:
    case S_IFDIR:
        return KIND_FILE;
    default:
        break;
    }
    if (!treadle__os_is_terminal(resource->fd)) {
        return KIND_BLOCKING;
    }
    int own = treadle__os_reopen_terminal(resource->fd, &status);
    if (own < 0) {
        resource->portion = TERMINAL_PORTION;
        return KIND_BLOCKING;
    }
    resource->fd = own;
    return KIND_TERMINAL;
}

int treadle_io_adopt(treadle_io *out, int fd) {
    *out = (treadle_io){0};
    struct resource resource = resource_of(fd);
    int kind = classify(&resource);
    int error = kind < 0 ? kind : treadle__handle_new(out, kind, &resource);
    if (error && resource.fd != fd) {
        treadle__os_close(resource.fd);
    }
    return error;
}

static int adopt_or_close(treadle_io *out, int fd) {
    int error = treadle_io_adopt(out, fd);
    if (error) {
        treadle__os_close(fd);
    }
    return error;
}

int treadle_open(treadle_io *out, const char *path, int flags, mode_t mode) {
    *out = (treadle_io){0};
    treadle_syscall_enter();
    int fd = treadle__os_open(path, flags, mode);
    treadle_syscall_exit();
    return fd < 0 ? fd : adopt_or_close(out, fd);
}

static int adopt_pair(treadle_io *a, treadle_io *b, const int fds[2]) {
    int error = adopt_or_close(a, fds[0]);
    if (error) {
        treadle__os_close(fds[1]);
        return error;
    }
    error = adopt_or_close(b, fds[1]);
    if (error) {
        treadle_close(*a);
        *a = (treadle_io){0};
    }
    return error;
}

int treadle_pipe(treadle_io *read_end, treadle_io *write_end) {
    *read_end = *write_end = (treadle_io){0};
    int fds[2];
    int error = treadle__os_pipe(fds);
    return error ? error : adopt_pair(read_end, write_end, fds);
}

int treadle_socket_pair(treadle_io *a, treadle_io *b, const char *network) {
    *a = *b = (treadle_io){0};
    struct network parsed;
    if (treadle__network_parse(&parsed, network) || parsed.family != AF_UNIX) {
        return -EAFNOSUPPORT;
    }
    int fds[2];
    int error = treadle__os_socket_pair(parsed.type, fds);
    return error ? error : adopt_pair(a, b, fds);
}

int treadle_stream_new(treadle_io *out, const treadle_stream_ops *ops, void *state,
                       treadle_io transport) {
    struct resource resource = resource_of(-1);
    resource.ops = ops;
    resource.state = state;
    resource.transport = transport;
    return treadle__handle_new(out, KIND_STREAM, &resource);
}
