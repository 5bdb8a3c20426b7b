/* Sockets. They are made non-blocking and closed on exec; no transfer blocks, or raises SIGPIPE. */
#ifndef TREADLE_OS_SOCKET_H
#define TREADLE_OS_SOCKET_H

#include <net/if.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <treadle/net.h>

#include "arch/syscall.h"
#include "os/base.h"

int treadle__os_socket(int family, int type);
int treadle__os_socket_pair(int type, int fds[2]);
int treadle__os_bind(int fd, const treadle_address *address);
int treadle__os_listen(int fd);
int treadle__os_accept(int fd);
int treadle__os_connect(int fd, const treadle_address *address);
int treadle__os_shut_down_writing(int fd);

enum { SEND_FLAGS = MSG_DONTWAIT | MSG_NOSIGNAL };

/* These two are inline because the kernel leaves the processor's predictors and caches cold, which
 * makes each return after a system call dear. `from` and `to` may be NULL. */

ALWAYS_INLINE ssize_t os_receive(int fd, void *buffer, size_t size, int flags,
                                 treadle_address *from) {
    if (from) {
        from->size = sizeof from->storage;
    }
    return bare_syscall(SYS_recvfrom, fd, (long)buffer, (long)size, flags | MSG_DONTWAIT,
                        from ? (long)&from->storage : 0, from ? (long)&from->size : 0);
}

ALWAYS_INLINE ssize_t os_send(int fd, const void *bytes, size_t size, const treadle_address *to) {
    return bare_syscall(SYS_sendto, fd, (long)bytes, (long)size, SEND_FLAGS,
                        to ? (long)&to->storage : 0, to ? to->size : 0);
}

ssize_t treadle__os_send_parts(int fd, const struct iovec *parts, size_t count);

int treadle__os_local_address(int fd, treadle_address *address);
int treadle__os_peer_address(int fd, treadle_address *address);

int treadle__os_set_option(int fd, int level, int name, const void *value, socklen_t size);
int treadle__os_get_option(int fd, int level, int name, void *value, socklen_t size); /* its size */
int treadle__os_set_int_option(int fd, int level, int name, int value);
int treadle__os_get_int_option(int fd, int level, int name); /* the value */

unsigned treadle__os_interface_index(const char *name); /* 0 if there is none */
bool treadle__os_interface_name(unsigned index, char name[IF_NAMESIZE]);

/* getaddrinfo, which blocks and allocates. The caller passes `*found` to freeaddrinfo. */
int treadle__os_look_up(const char *host, const char *service, int family, int type,
                        struct addrinfo **found);

#endif
