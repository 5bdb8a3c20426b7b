/* Calls that libc makes points of pthread cancellation are made bare: that is also faster. */
#include "os/socket.h"

#include <limits.h>
#include <unistd.h>

#include "os/call.h"
#include "os/keep_errno.h"

enum { NEW_SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

int treadle__os_socket(int family, int type) {
    return (int)OS_CALL(socket(family, type | NEW_SOCKET_FLAGS, 0));
}

int treadle__os_socket_pair(int type, int fds[2]) {
    return (int)OS_CALL(socketpair(AF_UNIX, type | NEW_SOCKET_FLAGS, 0, fds));
}

int treadle__os_bind(int fd, const treadle_address *address) {
    return (int)OS_CALL(bind(fd, (const struct sockaddr *)&address->storage, address->size));
}

int treadle__os_listen(int fd) {
    return (int)OS_CALL(listen(fd, INT_MAX)); /* the kernel cuts it to net.core.somaxconn */
}

int treadle__os_accept(int fd) {
    return (int)OS_CALL(syscall(SYS_accept4, fd, NULL, NULL, NEW_SOCKET_FLAGS));
}

int treadle__os_connect(int fd, const treadle_address *address) {
    return (int)OS_CALL(syscall(SYS_connect, fd, &address->storage, address->size));
}

int treadle__os_shut_down_writing(int fd) {
    return (int)OS_CALL(shutdown(fd, SHUT_WR));
}

ssize_t treadle__os_send_parts(int fd, const struct iovec *parts, size_t count) {
    struct msghdr message = {.msg_iov = (struct iovec *)parts};
    message.msg_iovlen = count < INT_MAX ? (int)count : INT_MAX;
    return OS_CALL(syscall(SYS_sendmsg, fd, &message, SEND_FLAGS));
}

int treadle__os_local_address(int fd, treadle_address *address) {
    *address = (treadle_address){.size = sizeof address->storage};
    return (int)OS_CALL(getsockname(fd, (struct sockaddr *)&address->storage, &address->size));
}

int treadle__os_peer_address(int fd, treadle_address *address) {
    *address = (treadle_address){.size = sizeof address->storage};
    return (int)OS_CALL(getpeername(fd, (struct sockaddr *)&address->storage, &address->size));
}

int treadle__os_set_option(int fd, int level, int name, const void *value, socklen_t size) {
    return (int)OS_CALL(setsockopt(fd, level, name, value, size));
}

int treadle__os_get_option(int fd, int level, int name, void *value, socklen_t size) {
    int error = (int)OS_CALL(getsockopt(fd, level, name, value, &size));
    return error ? error : (int)size;
}

int treadle__os_set_int_option(int fd, int level, int name, int value) {
    return treadle__os_set_option(fd, level, name, &value, sizeof value);
}

int treadle__os_get_int_option(int fd, int level, int name) {
    int value = 0;
    int size = treadle__os_get_option(fd, level, name, &value, sizeof value);
    return size < 0 ? size : value;
}

unsigned treadle__os_interface_index(const char *name) {
    KEEP_ERRNO;
    return if_nametoindex(name);
}

bool treadle__os_interface_name(unsigned index, char name[IF_NAMESIZE]) {
    KEEP_ERRNO;
    return if_indextoname(index, name) != NULL;
}

int treadle__os_look_up(const char *host, const char *service, int family, int type,
                        struct addrinfo **found) {
    KEEP_ERRNO;
    struct addrinfo hints = {.ai_family = family, .ai_socktype = type};
    errno = 0;
    switch (getaddrinfo(host, service, &hints, found)) {
    case 0:
        return 0;
    case EAI_SERVICE:
        return -EINVAL;
    case EAI_AGAIN:
        return -EAGAIN;
    case EAI_MEMORY:
        return -ENOMEM;
    case EAI_FAIL:
        return -EIO;
    case EAI_SYSTEM:
        return errno && errno != ETIMEDOUT ? -errno : -EAGAIN;
    default:
        /* glibc says that a name is unknown when it could not open the hosts file. */
        return errno == EMFILE || errno == ENFILE ? -errno : -ENXIO;
    }
}
