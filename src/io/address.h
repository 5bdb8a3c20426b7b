/* Go's spelling of networks and addresses. */
#ifndef TREADLE_IO_ADDRESS_H
#define TREADLE_IO_ADDRESS_H

#include <treadle/net.h>

struct network {
    int family; /* AF_UNSPEC for either version of IP */
    int type;
};

/* What a network and an address say, before any name has been looked up. */
struct endpoint {
    struct network network;
    treadle_address literal; /* a path, or a numeric host; otherwise its size is 0 */
    char host[256];          /* a name; "" if the host is literal or left out */
    char service[64];        /* a name; "" if the port is a number */
    int port;
};

int treadle__network_parse(struct network *network, const char *name);
int treadle__endpoint_parse(struct endpoint *endpoint, const char *network, const char *address);

enum well_known_host { HOST_WILDCARD, HOST_LOOPBACK };
void treadle__address_of_host(treadle_address *address, enum well_known_host host, int family,
                              int port);
void treadle__address_set_port(treadle_address *address, int port);
bool treadle__address_equal(const treadle_address *a, const treadle_address *b);

#endif
