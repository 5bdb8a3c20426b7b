#include "io/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>

#include "os/socket.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS DIGITS "-_"

enum { MAX_LABEL = 63, MAX_NAME = 253, PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

/* Addresses are copied in and out of this, since a cast would break the rules on aliasing. */
union any_address {
    struct sockaddr_storage storage;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static void store_ip(treadle_address *address, const union any_address *ip) {
    address->storage = ip->storage;
    address->size = ip->storage.ss_family == AF_INET ? sizeof ip->v4 : sizeof ip->v6;
}

int treadle__network_parse(struct network *network, const char *name) {
    static const struct {
        char name[12];
        struct network network;
    } known[] = {
        {"tcp", {AF_UNSPEC, SOCK_STREAM}},         {"tcp4", {AF_INET, SOCK_STREAM}},
        {"tcp6", {AF_INET6, SOCK_STREAM}},         {"udp", {AF_UNSPEC, SOCK_DGRAM}},
        {"udp4", {AF_INET, SOCK_DGRAM}},           {"udp6", {AF_INET6, SOCK_DGRAM}},
        {"unix", {AF_UNIX, SOCK_STREAM}},          {"unixgram", {AF_UNIX, SOCK_DGRAM}},
        {"unixpacket", {AF_UNIX, SOCK_SEQPACKET}},
    };
    for (size_t i = 0; name && i < count_of(known); i++) {
        if (strcasecmp(name, known[i].name) == 0) {
            *network = known[i].network;
            return 0;
        }
    }
    return -EAFNOSUPPORT;
}

static bool consists_of(const char *text, const char *characters) {
    return *text && !text[strspn(text, characters)];
}

/* `digits` has nothing else. Returns -1 past the limit. */
static int64_t parse_decimal(const char *digits, int64_t limit) {
    int64_t value = 0;
    for (; *digits && value <= limit; digits++) {
        value = 10 * value + (*digits - '0');
    }
    return value <= limit ? value : -1;
}

static int parse_path(treadle_address *address, const char *path) {
    union any_address any = {.storage.ss_family = AF_UNIX};
    bool abstract = path[0] == '@';
    size_t size = strlen(path) + !abstract; /* only a real path is terminated */
    if (!path[0]) {
        return -EINVAL;
    }
    if (size > sizeof any.local.sun_path) {
        return -ENAMETOOLONG;
    }
    memcpy(any.local.sun_path + abstract, path + abstract, size - abstract);
    *address = (treadle_address){any.storage, (socklen_t)(PATH_OFFSET + size)};
    return 0;
}

static int parse_port(struct endpoint *endpoint, const char *port) {
    if (consists_of(port, DIGITS)) {
        endpoint->port = (int)parse_decimal(port, UINT16_MAX);
        return endpoint->port < 0 ? -EINVAL : 0;
    }
    size_t length = strlen(port);
    if (!consists_of(port, NAME_CHARACTERS) || *port == '-' || length >= sizeof endpoint->service) {
        return -EINVAL;
    }
    memcpy(endpoint->service, port, length + 1);
    return 0;
}

static int parse_ipv6(treadle_address *address, char *host) {
    union any_address ip = {.storage.ss_family = AF_INET6};
    char *zone = strchr(host, '%');
    if (zone) {
        *zone++ = '\0';
    }
    if (inet_pton(AF_INET6, host, &ip.v6.sin6_addr) != 1) {
        return -EINVAL;
    }
    if (zone) {
        int64_t index = consists_of(zone, DIGITS) ? parse_decimal(zone, UINT32_MAX)
                                                  : treadle__os_interface_index(zone);
        if (index <= 0) {
            return -EINVAL;
        }
        ip.v6.sin6_scope_id = (uint32_t)index;
    }
    store_ip(address, &ip);
    return 0;
}

/* A name may not end in a number: getaddrinfo would take 127.1 or 0x7f000001 for an address. */
static int check_name(const char *name) {
    size_t length = strlen(name);
    if (length - (name[length - 1] == '.') > MAX_NAME) {
        return -ENAMETOOLONG;
    }
    bool is_number = false;
    for (const char *label = name; *label;) {
        size_t size = strspn(label, NAME_CHARACTERS);
        if (size == 0 || size > MAX_LABEL || label[0] == '-') {
            return -EINVAL;
        }
        is_number = strncasecmp(label, "0x", 2) == 0
                        ? strspn(label + 2, DIGITS "abcdefABCDEF") == size - 2
                        : strspn(label, DIGITS) == size;
        label += size + (label[size] == '.');
    }
    return is_number ? -EINVAL : 0;
}

static int parse_host(struct endpoint *endpoint, const char *text, size_t length) {
    char *host = endpoint->host;
    if (length >= sizeof endpoint->host) {
        return -ENAMETOOLONG;
    }
    memcpy(host, text, length);
    host[length] = '\0';
    union any_address ip = {.storage.ss_family = AF_INET};
    if (length == 0) {
        return 0;
    }
    if (host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        int error = parse_ipv6(&endpoint->literal, host + 1);
        if (error) {
            return error;
        }
    } else if (inet_pton(AF_INET, host, &ip.v4.sin_addr) == 1) {
        store_ip(&endpoint->literal, &ip);
    } else {
        return check_name(host);
    }
    host[0] = '\0';
    treadle__address_set_port(&endpoint->literal, endpoint->port);
    int family = endpoint->network.family;
    return family == AF_UNSPEC || family == endpoint->literal.storage.ss_family ? 0 : -EAFNOSUPPORT;
}

int treadle__endpoint_parse(struct endpoint *endpoint, const char *network, const char *address) {
    *endpoint = (struct endpoint){0};
    int error = treadle__network_parse(&endpoint->network, network);
    if (error || !address) {
        return error ? error : -EINVAL;
    }
    if (endpoint->network.family == AF_UNIX) {
        return parse_path(&endpoint->literal, address);
    }
    const char *colon = strrchr(address, ':');
    error = colon ? parse_port(endpoint, colon + 1) : -EINVAL;
    return error ? error : parse_host(endpoint, address, (size_t)(colon - address));
}

void treadle__address_of_host(treadle_address *address, enum well_known_host host, int family,
                              int port) {
    union any_address ip = {.storage.ss_family = (sa_family_t)family};
    if (host == HOST_LOOPBACK && family == AF_INET) {
        ip.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else if (host == HOST_LOOPBACK) {
        ip.v6.sin6_addr = in6addr_loopback;
    }
    store_ip(address, &ip);
    treadle__address_set_port(address, port);
}

static_assert(offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port),
              "one field serves both families");

void treadle__address_set_port(treadle_address *address, int port) {
    union any_address ip = {address->storage};
    ip.v4.sin_port = htons((uint16_t)port);
    address->storage = ip.storage;
}

bool treadle__address_equal(const treadle_address *a, const treadle_address *b) {
    return a->size == b->size && memcmp(&a->storage, &b->storage, a->size) == 0;
}

int treadle_address_port(const treadle_address *address) {
    union any_address ip = {address->storage};
    int family = ip.storage.ss_family;
    return family == AF_INET || family == AF_INET6 ? ntohs(ip.v4.sin_port) : -EAFNOSUPPORT;
}

int treadle_address_parse(treadle_address *out, const char *network, const char *address) {
    *out = (treadle_address){0};
    struct endpoint endpoint;
    int error = treadle__endpoint_parse(&endpoint, network, address);
    if (error || endpoint.host[0] || endpoint.service[0]) {
        return error ? error : -EINVAL;
    }
    if (endpoint.literal.size) {
        *out = endpoint.literal;
    } else {
        int family = endpoint.network.family == AF_INET6 ? AF_INET6 : AF_INET;
        treadle__address_of_host(out, HOST_WILDCARD, family, endpoint.port);
    }
    return 0;
}

static void format_ipv4(const void *host, int port, char *text) {
    const unsigned char *bytes = host;
    snprintf(text, TREADLE_ADDRESS_MAX, "%d.%d.%d.%d:%d", bytes[0], bytes[1], bytes[2], bytes[3],
             port);
}

static void format_ipv6(const struct sockaddr_in6 *ip, int port, char *text) {
    /* This is how a socket that serves both families sees an IPv4 peer. */
    if (IN6_IS_ADDR_V4MAPPED(&ip->sin6_addr)) {
        format_ipv4(&ip->sin6_addr.s6_addr[12], port, text);
        return;
    }
    char host[INET6_ADDRSTRLEN];
    inet_ntop(AF_INET6, &ip->sin6_addr, host, sizeof host);
    char zone[IF_NAMESIZE] = "";
    if (ip->sin6_scope_id && !treadle__os_interface_name(ip->sin6_scope_id, zone)) {
        snprintf(zone, sizeof zone, "%u", ip->sin6_scope_id);
    }
    snprintf(text, TREADLE_ADDRESS_MAX, "[%s%s%s]:%d", host, *zone ? "%" : "", zone, port);
}

static void format_path(const struct sockaddr_un *local, socklen_t size, char *text) {
    size_t length =
        (size_t)min_i64(max_i64((int64_t)size - PATH_OFFSET, 0), sizeof local->sun_path);
    memcpy(text, local->sun_path, length);
    text[length] = '\0';
    if (local->sun_path[0]) {
        return;
    }
    for (size_t i = 0; i < length; i++) {
        if (!text[i]) {
            text[i] = '@';
        }
    }
}

char *treadle_address_format(const treadle_address *address, char *text) {
    union any_address any = {address->storage};
    text[0] = '\0';
    if (any.storage.ss_family == AF_INET) {
        format_ipv4(&any.v4.sin_addr, treadle_address_port(address), text);
    } else if (any.storage.ss_family == AF_INET6) {
        format_ipv6(&any.v6, treadle_address_port(address), text);
    } else if (any.storage.ss_family == AF_UNIX) {
        format_path(&any.local, address->size, text);
    }
    return text;
}
