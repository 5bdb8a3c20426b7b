/* The load's end of one connection: TCP, UDP or TLS. Nothing here blocks. */
#ifndef BENCH_NET_LINK_H
#define BENCH_NET_LINK_H

#include "scenario.h"

#include <openssl/types.h>

typedef struct {
    int fd;
    SSL *tls; /* NULL without TLS. */
} net_link;

/* Sets where links lead. The address is "127.0.0.1:PORT". */
void links_prepare(protocol kind, const char *address);

net_link link_open(void);

/* Resets the connection, so that no run leaves ports in TIME_WAIT for the next. */
void link_close(net_link link);

/* Both return how many bytes they moved, which is 0 if the link is not ready. */
size_t link_send(net_link link, const void *data, size_t size);
size_t link_receive(net_link link, void *buffer, size_t size);

#endif
