#include "io/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "os/descriptor.h"
#include "os/socket.h"

enum { KEEP_ALIVE_SECONDS = 15 };

static const int64_t FIRST_PAUSE = 50 * TREADLE_US;
static const int64_t LONGEST_PAUSE = 20 * TREADLE_MS;

enum kind treadle__socket_kind(int family, int type) {
    if (type != SOCK_STREAM) {
        return KIND_DATAGRAM;
    }
    return family == AF_INET || family == AF_INET6 ? KIND_TCP : KIND_SOCKET;
}

/* These only tune a socket, so one that refuses them is still of use. Connections inherit them from
 * their listener, which spares each accept four system calls. */
static void set_defaults(int fd, int family, int type) {
    if (treadle__socket_kind(family, type) == KIND_TCP) {
        (void)treadle__os_set_int_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        (void)treadle__os_set_int_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
        (void)treadle__os_set_int_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_SECONDS);
        (void)treadle__os_set_int_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    } else if (family != AF_UNIX) {
        (void)treadle__os_set_int_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
    }
}

int treadle__socket_new(int family, int type) {
    int fd = treadle__os_socket(family, type);
    if (fd >= 0) {
        set_defaults(fd, family, type);
    }
    return fd;
}

int treadle__socket_classify(struct resource *resource) {
    int fd = resource->fd;
    int type = treadle__os_get_int_option(fd, SOL_SOCKET, SO_TYPE);
    if (type < 0) {
        return type;
    }
    /* We cannot tell what its owner has layered on a TCP socket, so its short reads prove nothing.
     */
    enum kind kind = type == SOCK_STREAM ? KIND_SOCKET : KIND_DATAGRAM;
    if (treadle__os_get_int_option(fd, SOL_SOCKET, SO_ACCEPTCONN) != 1) {
        return kind;
    }
    if (treadle__os_get_int_option(fd, SOL_SOCKET, SO_PROTOCOL) == IPPROTO_TCP) {
        set_defaults(fd, AF_INET, SOCK_STREAM);
        kind = KIND_TCP;
    }
    resource->accepts = (uint8_t)kind;
    int error = treadle__os_make_nonblocking(fd);
    return error ? error : KIND_LISTENER;
}

ssize_t treadle__socket_attempt(struct call *call, attempt_fn *attempt, void *arg) {
    for (int64_t pause = FIRST_PAUSE;; pause = min_i64(2 * pause, LONGEST_PAUSE)) {
        ssize_t result = treadle__handle_attempt(call, attempt, arg);
        if (likely(result != PEER_IS_FULL)) {
            return result;
        }
        int64_t now = treadle_now();
        int64_t until = call->deadline.ns;
        int error = now < until ? treadle_sleep(min_i64(pause, until - now)) : -ETIMEDOUT;
        if (error) {
            return error;
        }
    }
}
