/* One connection, from its handshake to its close. */
#include "parser.h"

#include <time.h>

#define LINGER TREADLE_SEC

typedef struct {
    const http_server *server;
    treadle_io io;
    treadle_reader *reader;
    http_parser parser;
    http_response response;
    text output;
    time_t dated; /* Formatting the date costs as much as the rest of a small reply. */
    char date[32];
} http_connection;

static const char *reason_for(int status) {
    switch (status) {
#define REASON(number, name, words) \
    case number:                    \
        return #words;
        HTTP_STATUS_MAP(REASON)
#undef REASON
    default:
        return "";
    }
}

static const char *current_date(http_connection *self) {
    time_t now = time(NULL);
    if (now != self->dated) {
        struct tm parts;
        strftime(self->date, sizeof self->date, "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
        self->dated = now;
    }
    return self->date;
}

static void format_response(http_connection *self, bool keep_alive) {
    const http_response *response = &self->response;
    const llhttp_t *request = &self->parser.llhttp;
    bool has_body =
        response->status != HTTP_STATUS_NO_CONTENT && response->status != HTTP_STATUS_NOT_MODIFIED;
    text *out = &self->output;

    text_add_string(out, "HTTP/1.1 ");
    text_add_number(out, (size_t)response->status);
    text_add_string(out, " ");
    text_add_string(out, reason_for(response->status));
    text_add_string(out, "\r\nDate: ");
    text_add_string(out, current_date(self));
    if (has_body) {
        text_add_string(out, "\r\nContent-Type: ");
        text_add_string(out, response->content_type);
        text_add_string(out, "\r\nContent-Length: ");
        text_add_number(out, response->body.size);
    }
    if (!keep_alive) {
        text_add_string(out, "\r\nConnection: close");
    } else if (request->http_minor == 0) {
        text_add_string(out, "\r\nConnection: keep-alive");
    }
    text_add_string(out, "\r\n");
    text_add_string(out, response->headers);
    text_add_string(out, "\r\n");
    if (has_body && request->method != HTTP_HEAD) {
        text_add(out, response->body.data, response->body.size);
    }
}

static int respond(http_connection *self, bool keep_alive) {
    format_response(self, keep_alive);
    int result = self->output.failed || self->response.body.failed
                     ? -ENOMEM
                     : treadle_write(self->io, self->output.data, self->output.size, NULL,
                                     treadle_after(self->server->timeout));
    text_clear(&self->output);
    text_clear(&self->response.body);
    return result;
}

/* One deadline covers the whole request, so a client gains nothing by dripping it. Returns 0 if
 * there is something to answer, which may be a refusal. */
static int read_request(http_connection *self) {
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    http_parser *parser = &self->parser;
    treadle_deadline deadline = treadle_after(self->server->timeout);
    for (;;) {
        const char *data = NULL;
        ssize_t size = treadle_reader_peek(self->reader, 1, &data, deadline);
        if (size < 0 && size != -ETIMEDOUT) {
            return (int)size;
        }
        if (size > 0) {
            treadle_reader_skip(self->reader, parser_feed(parser, data, (size_t)size));
        }
        if (parser->is_whole || parser->refusal) {
            return 0;
        }
        if (treadle_now() >= deadline.ns) {
            parser->refusal = HTTP_STATUS_REQUEST_TIMEOUT;
            return 0;
        }
        if (parser->expects_continue) {
            parser->expects_continue = false;
            int result = treadle_write(self->io, go_on, strlen(go_on), NULL, deadline);
            if (result < 0) {
                return result;
            }
        }
    }
}

static void make_response(http_connection *self) {
    http_response *response = &self->response;
    int refusal = self->parser.refusal;
    response->status = refusal ? refusal : HTTP_STATUS_OK;
    response->content_type = "text/plain";
    response->headers = "";
    if (refusal) {
        text_add_string(&response->body, reason_for(refusal));
        text_add_string(&response->body, "\n");
    } else {
        self->server->handle(&self->parser.request, response);
    }
}

/* Closing with input unread resets the connection, which can destroy the reply on its way. */
static void linger(http_connection *self) {
    treadle_close_write(self->io);
    treadle_deadline deadline = treadle_after(LINGER);
    const char *data = NULL;
    while (treadle_now() < deadline.ns &&
           treadle_reader_peek(self->reader, 1, &data, deadline) > 0) {
        treadle_reader_skip(self->reader, SIZE_MAX);
    }
}

static bool is_shutting_down(void) {
    treadle_shield(false);
    bool cancelled = treadle_cancelled() < 0;
    treadle_shield(true);
    return cancelled;
}

/* Returns whether the connection is good for another request. */
static bool answer_request(http_connection *self) {
    if (read_request(self) < 0) {
        return false;
    }
    make_response(self);
    bool keep_alive = self->parser.keep_alive && !self->parser.refusal && !is_shutting_down();
    if (respond(self, keep_alive) < 0) {
        return false;
    }
    if (!keep_alive) {
        linger(self);
    }
    return keep_alive;
}

/* Only the wait between requests can be cancelled. That is all there is to a graceful shutdown. */
static void answer_requests(http_connection *self) {
    int64_t patience = self->server->timeout;
    for (bool open = true; open; patience = self->server->idle_timeout) {
        parser_begin(&self->parser, self->server);
        const char *data = NULL;
        if (treadle_reader_peek(self->reader, 1, &data, treadle_after(patience)) < 0) {
            return;
        }
        treadle_shield(true);
        open = answer_request(self);
        treadle_shield(false);
    }
}

void http_serve(treadle_io connection, void *context) {
    const http_server *server = context;
    http_connection self = {.server = server, .io = connection};
    if (server->tls && treadle_tls_server(&self.io, connection, server->tls, NULL,
                                          treadle_after(server->timeout)) < 0) {
        treadle_close(connection);
        return;
    }
    self.reader = treadle_reader_new(self.io, 0);
    if (self.reader) {
        answer_requests(&self);
    }
    treadle_close(self.io);
    treadle_reader_free(self.reader);
    parser_free(&self.parser);
    text_free(&self.response.body);
    text_free(&self.output);
}
