/* An HTTP/1.1 server in straight-line code: read a request, call the handler, write the reply. */
#ifndef HTTP_H
#define HTTP_H

#include "text.h"

#include <treadle.h>
#include <treadle/tls.h>

typedef struct {
    const char *method;
    const char *target; /* As it was sent: "/path?query". */
    text head;          /* Strings, end to end: the target, then each header's name and value. */
    text body;
} http_request;

/* Gives the value of the first header of that name, in any case, or NULL. */
const char *http_header(const http_request *request, const char *name);

typedef struct {
    int status;               /* Starts as 200. */
    const char *content_type; /* Starts as "text/plain". */
    const char *headers;      /* Starts empty. Further lines, each with its CR LF. */
    text body;                /* Left out of the reply to HEAD. */
} http_response;

typedef struct {
    /* It runs in the connection's goroutine, and may wait or block. */
    void (*handle)(const http_request *request, http_response *response);
    const treadle_tls_config *tls; /* NULL for plain HTTP. */
    size_t max_head, max_body;     /* In bytes. */
    int64_t timeout;               /* For a handshake, a whole request or a whole reply. */
    int64_t idle_timeout;          /* Between requests. */
} http_server;

#define HTTP_DEFAULT_LIMITS                                                      \
    .max_head = 16 * 1024, .max_body = 1024 * 1024, .timeout = 10 * TREADLE_SEC, \
    .idle_timeout = 60 * TREADLE_SEC

/* Serves a connection, and closes it. `context` is an http_server. If the caller is cancelled, an
 * idle connection is closed at once, and a request that has begun is answered first. */
void http_serve(treadle_io connection, void *context);

#endif
