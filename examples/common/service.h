/* What the example servers share: a goroutine for each connection, and an orderly end. */
#ifndef EXAMPLES_SERVICE_H
#define EXAMPLES_SERVICE_H

#include <treadle.h>

/* Serves one connection, and closes it. It is cancelled when the service is told to stop. */
typedef void connection_handler(treadle_io connection, void *context);

typedef struct {
    treadle_io listener;
    connection_handler *handle;
    void *context;
} service;

/* Accepts connections until it is cancelled, then closes the listener and waits for the handlers.
 * The argument is a `service`. */
int serve_connections(void *arg);

/* Listens, prints the address, and serves until SIGTERM or SIGINT. It then waits for the handlers,
 * unless a second signal comes. Returns an exit status. */
int run_service(const char *address, connection_handler *handle, void *context);

/* Reads a whole number from 1 to a thousand million, or ends the process with a message. */
int64_t positive_argument(const char *name, const char *text);

#endif
