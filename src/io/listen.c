/* Listening and accepting. */
#include <netinet/in.h>
#include <string.h>
#include <sys/un.h>

#include "io/common.h"
#include "io/resolve.h"
#include "io/sockets.h"
#include "os/descriptor.h"
#include "os/file.h"
#include "os/socket.h"

enum { MAX_CANDIDATES = 8 };

/* The file that binding made. By the time of the close its path may name another. */
struct socket_file {
    dev_t device;
    ino_t inode;
    char path[TREADLE_ADDRESS_MAX];
};

static int remove_socket_file(void *state) {
    const struct socket_file *file = state;
    struct stat status;
    if (treadle__os_path_status(file->path, &status) == 0 && status.st_dev == file->device &&
        status.st_ino == file->inode) {
        (void)treadle__os_unlink(file->path);
    }
    return 0;
}

static const treadle_stream_ops socket_file_ops = {.close = remove_socket_file, .destroy = free};

static int bind_resource(struct resource *resource, const treadle_address *address) {
    const char *path = (const char *)&address->storage + offsetof(struct sockaddr_un, sun_path);
    if (address->storage.ss_family != AF_UNIX || !path[0]) {
        return treadle__os_bind(resource->fd, address);
    }
    struct socket_file *file = malloc(sizeof *file);
    struct stat status;
    int error = file ? treadle__os_bind(resource->fd, address) : -ENOMEM;
    if (error || treadle__os_path_status(path, &status) != 0) {
        free(file);
        return error;
    }
    *file = (struct socket_file){.device = status.st_dev, .inode = status.st_ino};
    treadle_address_format(address, file->path);
    resource->ops = &socket_file_ops;
    resource->state = file;
    return 0;
}

static int prepare_to_bind(int fd, int family, const struct network *network) {
    int error = 0;
    if (family == AF_INET6) {
        error =
            treadle__os_set_int_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, network->family == AF_INET6);
    }
    /* On UDP this would let a second socket take over the port. */
    if (!error && treadle__socket_kind(family, network->type) == KIND_TCP) {
        error = treadle__os_set_int_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    }
    return error;
}

static int listen_at(treadle_io *out, const treadle_address *address, const struct network *network,
                     treadle_socket_setup *setup, void *arg) {
    int family = address->storage.ss_family;
    int fd = treadle__socket_new(family, network->type);
    if (fd < 0) {
        return fd;
    }
    struct resource resource = resource_of(fd);
    resource.accepts = (uint8_t)treadle__socket_kind(family, network->type);
    enum kind kind = network->type == SOCK_DGRAM ? KIND_DATAGRAM : KIND_LISTENER;
    int error = prepare_to_bind(fd, family, network);
    if (!error && setup) {
        error = setup(fd, arg);
    }
    if (!error) {
        error = bind_resource(&resource, address);
    }
    if (!error && kind == KIND_LISTENER) {
        error = treadle__os_listen(fd);
    }
    if (!error) {
        error = treadle__handle_new(out, kind, &resource);
    }
    if (error) {
        if (resource.state) {
            remove_socket_file(resource.state);
            free(resource.state);
        }
        treadle__os_close(fd);
    }
    return error;
}

static const treadle_address *first_ipv4_or_first(const treadle_address *addresses, int count) {
    for (int i = 0; i < count; i++) {
        if (addresses[i].storage.ss_family == AF_INET) {
            return &addresses[i];
        }
    }
    return addresses;
}

int treadle_listen_with(treadle_io *out, const char *network, const char *address,
                        treadle_socket_setup *setup, void *arg) {
    KEEP_ERRNO;
    *out = (treadle_io){0};
    struct endpoint endpoint;
    int error = treadle__endpoint_parse(&endpoint, network, address);
    if (error) {
        return error;
    }
    treadle_address candidates[MAX_CANDIDATES];
    bool has_name = endpoint.host[0] || endpoint.service[0];
    int count = treadle__resolve(candidates, MAX_CANDIDATES, &endpoint, HOST_WILDCARD,
                                 has_name ? TREADLE_FOREVER : TREADLE_NOW);
    if (count < 0) {
        return count;
    }
    const treadle_address *ipv4 = first_ipv4_or_first(candidates, count);
    const treadle_address *choice = endpoint.host[0] ? ipv4 : candidates;
    error = listen_at(out, choice, &endpoint.network, setup, arg);
    if (error == -EAFNOSUPPORT && choice != ipv4) { /* a kernel without IPv6 */
        error = listen_at(out, ipv4, &endpoint.network, setup, arg);
    }
    return error;
}

int treadle_listen(treadle_io *out, const char *network, const char *address) {
    return treadle_listen_with(out, network, address, NULL, NULL);
}

/* accept(2) passes on the errors of a connection that failed while it was queued. */
static bool concerns_one_connection(int error) {
    return error == -ECONNABORTED || error == -EPROTO || error == -ENETDOWN ||
           error == -ENETUNREACH || error == -EHOSTDOWN || error == -EHOSTUNREACH;
}

static ssize_t attempt_accept(const struct resource *resource, void *kind) {
    *(enum kind *)kind = resource->accepts;
    int fd = treadle__os_accept(resource->fd);
    return concerns_one_connection(fd) ? -EINTR : fd;
}

int treadle_accept(treadle_io *out, treadle_io listener, treadle_deadline deadline) {
    *out = (treadle_io){0};
    if (kind_of(listener) != KIND_LISTENER) {
        return treadle__handle_is_open(listener) ? -EINVAL : -EBADF;
    }
    enum kind kind = KIND_NONE;
    struct call call = {listener, SIDE_READ, deadline, 0, NEEDS_NO_TURN};
    int fd = (int)treadle__handle_attempt(&call, attempt_accept, &kind);
    return treadle__handle_own(out, kind, fd);
}
