#include "scenario.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const scenario scenarios[] = {
    {"echo", TCP_ECHO, 256, 64, false},
    {"echo-1", TCP_ECHO, 1, 64, false},
    {"echo-9000", TCP_ECHO, 9000, 64, false},
    {"echo-64k", TCP_ECHO, 16, LARGE_MESSAGE, false},
    {"echo-connect", TCP_ECHO, 64, 64, true},
    {"echo-idle", TCP_ECHO, 0, 64, false},
    {"udp", UDP_ECHO, 64, 64, false},
    {"tls", TLS_ECHO, 256, 64, false},
    {"tls-64k", TLS_ECHO, 16, LARGE_MESSAGE, false},
    {"tls-connect", TLS_ECHO, 16, 64, true},
    {"http", HTTP_HELLO, 256, 0, false},
};

const scenario *find_scenario(const char *name) {
    for (size_t i = 0; i < sizeof scenarios / sizeof scenarios[0]; i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            return &scenarios[i];
        }
    }
    die(name, "no such workload");
}

const char *certificate_path(void) {
    const char *path = getenv("BENCH_CERTIFICATE");
    if (!path) {
        die("BENCH_CERTIFICATE", "must name a PEM file with a certificate and its key");
    }
    return path;
}

int64_t checked(int64_t result, const char *call) {
    if (result < 0) {
        die(call, strerror(errno));
    }
    return result;
}
