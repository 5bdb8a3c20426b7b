/* The network workloads, as the load and the C servers see them. bench/net/go mirrors the table. */
#ifndef BENCH_NET_SCENARIO_H
#define BENCH_NET_SCENARIO_H

#include "../common/harness.h"

enum { SMALL_BUFFER = 1024, LARGE_MESSAGE = 64 * 1024 };

typedef enum { TCP_ECHO, UDP_ECHO, TLS_ECHO, HTTP_HELLO } protocol;

typedef struct {
    const char *name;
    protocol protocol;
    int connections; /* 0: one for each operation, and they are left idle. */
    size_t message_size;
    bool reconnect; /* Each request has a connection of its own. */
} scenario;

#define HELLO_BODY "Hello, world\n"

/* Ends the process if there is none of that name. */
const scenario *find_scenario(const char *name);

/* The PEM file with the server's certificate and key. */
const char *certificate_path(void);

/* Passes a system call's result on, or ends the process if it failed. */
int64_t checked(int64_t result, const char *call);

#endif
