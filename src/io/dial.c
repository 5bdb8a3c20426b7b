/* Connecting. */
#include "io/common.h"
#include "io/resolve.h"
#include "io/sockets.h"
#include "os/socket.h"

enum { MAX_CANDIDATES = 16 };

/* An address that never answers must not keep the next from being tried for minutes. */
static const int64_t LONGEST_SHARE = 10 * TREADLE_SEC;

/* With no listener on a local port, the kernel may choose that very port for our end. */
static bool is_connected_to_itself(int fd, const treadle_address *dialed) {
    treadle_address own;
    treadle_address peer;
    return treadle__os_local_address(fd, &own) == 0 &&
           treadle_address_port(&own) == treadle_address_port(dialed) &&
           treadle__os_peer_address(fd, &peer) == 0 && treadle__address_equal(&own, &peer);
}

/* Repeating connect tells how the first call has fared. On loopback that is known at once. */
static ssize_t attempt_connect(const struct resource *resource, void *address) {
    int error = treadle__os_connect(resource->fd, address);
    switch (error) {
    case -EINPROGRESS:
        return -EINTR;
    case -EALREADY:
        return -EAGAIN;
    case -EISCONN:
        return 0;
    case -EAGAIN: /* a full backlog; from UDP, that no local port is left */
        return ((treadle_address *)address)->storage.ss_family == AF_UNIX ? PEER_IS_FULL
                                                                          : -EADDRNOTAVAIL;
    default:
        return error;
    }
}

struct dialer {
    int type;
    treadle_socket_setup *setup;
    void *arg;
};

static int dial_address(treadle_io *out, treadle_address *address, const struct dialer *dialer,
                        treadle_deadline deadline) {
    int family = address->storage.ss_family;
    enum kind kind = treadle__socket_kind(family, dialer->type);
    int fd = treadle__socket_new(family, dialer->type);
    treadle_io io;
    int error = treadle__handle_own(&io, kind, fd);
    if (error) {
        return error;
    }
    error = dialer->setup ? dialer->setup(fd, dialer->arg) : 0;
    if (!error) {
        struct call call = {io, SIDE_WRITE, deadline, 0, NEEDS_NO_TURN};
        error = (int)treadle__socket_attempt(&call, attempt_connect, address);
    }
    if (!error && kind == KIND_TCP && is_connected_to_itself(fd, address)) {
        error = -ECONNREFUSED;
    }
    if (error) {
        treadle_close(io);
    } else {
        *out = io;
    }
    return error;
}

static treadle_deadline share_of(treadle_deadline deadline, int candidates) {
    int64_t now = candidates > 1 ? treadle_now() : NEVER;
    if (now >= deadline.ns) {
        return deadline;
    }
    return (treadle_deadline){now + min_i64((deadline.ns - now) / candidates, LONGEST_SHARE)};
}

int treadle_dial_with(treadle_io *out, const char *network, const char *address,
                      treadle_socket_setup *setup, void *arg, treadle_deadline deadline) {
    KEEP_ERRNO;
    *out = (treadle_io){0};
    struct endpoint endpoint;
    int error = treadle__endpoint_parse(&endpoint, network, address);
    if (error) {
        return error;
    }
    treadle_address candidates[MAX_CANDIDATES];
    int count = treadle__resolve(candidates, MAX_CANDIDATES, &endpoint, HOST_LOOPBACK, deadline);
    if (count < 0) {
        return count;
    }
    const struct dialer dialer = {endpoint.network.type, setup, arg};
    int first_error = 0;
    for (int i = 0; i < count; i++) {
        error = dial_address(out, &candidates[i], &dialer, share_of(deadline, count - i));
        if (error == 0 || error == -ECANCELED) {
            return error;
        }
        if (!first_error && error != -ETIMEDOUT) { /* the end of a share is not the deadline */
            first_error = error;
        }
    }
    return error == -ETIMEDOUT ? error : first_error;
}

int treadle_dial(treadle_io *out, const char *network, const char *address,
                 treadle_deadline deadline) {
    return treadle_dial_with(out, network, address, NULL, NULL, deadline);
}
