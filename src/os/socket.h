/* Sockets. They are made non-blocking and closed on exec; no transfer blocks, or raises SIGPIPE. */
#ifndef TREADLE_OS_SOCKET_H
#define TREADLE_OS_SOCKET_H

#include <net/if.h>
#include <netdb.h>
#include <treadle/net.h>

#include "os/base.h"

int treadle__os_socket(int family, int type);
int treadle__os_socket_pair(int type, int fds[2]);
int treadle__os_bind(int fd, const treadle_address *address);
int treadle__os_listen(int fd);
int treadle__os_accept(int fd);
int treadle__os_connect(int fd, const treadle_address *address);
int treadle__os_shut_down_writing(int fd);

/* `from` and `to` may be NULL. */
ssize_t treadle__os_receive(int fd, void *buffer, size_t size, int flags, treadle_address *from);
ssize_t treadle__os_send(int fd, const struct iovec *parts, size_t count,
                         const treadle_address *to);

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
