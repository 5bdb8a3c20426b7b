/* Collects one request from pieces of input, with llhttp, and enforces the limits on its size. */
#ifndef HTTP_PARSER_H
#define HTTP_PARSER_H

#include "http.h"

#include <llhttp.h>

typedef struct {
    llhttp_t llhttp;
    const http_server *server;
    http_request request;
    size_t head_bytes; /* As sent, with the white space that is not kept. */
    bool has_head, is_whole;
    bool expects_continue; /* The client waits for leave to send the body. */
    bool keep_alive;
    int refusal; /* Not 0: the status to refuse the request with. */
} http_parser;

/* Begins a request. The first time, the parser must be zeroed. */
void parser_begin(http_parser *parser, const http_server *server);

/* Returns how many bytes it took. It takes none of the next request. */
size_t parser_feed(http_parser *parser, const char *data, size_t size);

void parser_free(http_parser *parser);

#endif
