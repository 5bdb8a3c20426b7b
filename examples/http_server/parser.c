#include "parser.h"

#include <strings.h>

static const char *next_string(const char *string) {
    return string + strlen(string) + 1;
}

const char *http_header(const http_request *request, const char *name) {
    const char *end = request->head.data + request->head.size;
    for (const char *field = next_string(request->head.data); field < end;) {
        const char *value = next_string(field);
        if (strcasecmp(field, name) == 0) {
            return value;
        }
        field = next_string(value);
    }
    return NULL;
}

static int refuse(http_parser *parser, int status) {
    parser->refusal = status;
    return -1;
}

static int on_head_text(llhttp_t *llhttp, const char *data, size_t size) {
    http_parser *parser = llhttp->data;
    text *head = &parser->request.head;
    if (parser->has_head) {
        return 0; /* Trailers must not pass for headers. */
    }
    if (head->size + size > parser->server->max_head) {
        return refuse(parser, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE);
    }
    text_add(head, data, size);
    return head->failed ? refuse(parser, HTTP_STATUS_SERVICE_UNAVAILABLE) : 0;
}

static int on_end_of_text(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    text *head = &parser->request.head;
    while (!parser->has_head && head->size > 0 &&
           (head->data[head->size - 1] == ' ' || head->data[head->size - 1] == '\t')) {
        head->size--;
    }
    return on_head_text(llhttp, "", 1);
}

static int on_end_of_head(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    http_request *request = &parser->request;
    parser->has_head = true;
    request->method = llhttp_method_name(llhttp->method);
    request->target = request->head.data;

    if (llhttp->http_major != 1) {
        return refuse(parser, HTTP_STATUS_HTTP_VERSION_NOT_SUPPORTED);
    }
    if (llhttp->http_minor > 0 && !http_header(request, "Host")) {
        return refuse(parser, HTTP_STATUS_BAD_REQUEST);
    }
    if (llhttp->method == HTTP_CONNECT) {
        return refuse(parser, HTTP_STATUS_NOT_IMPLEMENTED);
    }
    if (llhttp->content_length > parser->server->max_body) {
        return refuse(parser, HTTP_STATUS_PAYLOAD_TOO_LARGE);
    }
    const char *expectation = llhttp->http_minor > 0 ? http_header(request, "Expect") : NULL;
    if (expectation && strcasecmp(expectation, "100-continue") != 0) {
        return refuse(parser, HTTP_STATUS_EXPECTATION_FAILED);
    }
    parser->expects_continue = expectation != NULL;
    return 0;
}

static int on_body(llhttp_t *llhttp, const char *data, size_t size) {
    http_parser *parser = llhttp->data;
    text *body = &parser->request.body;
    if (body->size + size > parser->server->max_body) {
        return refuse(parser, HTTP_STATUS_PAYLOAD_TOO_LARGE);
    }
    text_add(body, data, size);
    return body->failed ? refuse(parser, HTTP_STATUS_SERVICE_UNAVAILABLE) : 0;
}

static int on_end_of_request(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    parser->is_whole = true;
    parser->keep_alive = llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

void parser_begin(http_parser *parser, const http_server *server) {
    static const llhttp_settings_t callbacks = {
        .on_url = on_head_text,
        .on_url_complete = on_end_of_text,
        .on_header_field = on_head_text,
        .on_header_field_complete = on_end_of_text,
        .on_header_value = on_head_text,
        .on_header_value_complete = on_end_of_text,
        .on_headers_complete = on_end_of_head,
        .on_body = on_body,
        .on_message_complete = on_end_of_request,
    };
    http_request request = {.head = parser->request.head, .body = parser->request.body};
    text_clear(&request.head);
    text_clear(&request.body);
    *parser = (http_parser){.server = server, .request = request};
    llhttp_init(&parser->llhttp, HTTP_REQUEST, &callbacks);
    parser->llhttp.data = parser;
}

size_t parser_feed(http_parser *parser, const char *data, size_t size) {
    llhttp_errno_t outcome = llhttp_execute(&parser->llhttp, data, size);
    if (outcome == HPE_PAUSED) {
        return (size_t)(llhttp_get_error_pos(&parser->llhttp) - data);
    }
    if (outcome != HPE_OK && !parser->refusal) {
        refuse(parser, HTTP_STATUS_BAD_REQUEST);
    } else if (!parser->has_head && (parser->head_bytes += size) > parser->server->max_head) {
        refuse(parser, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE);
    }
    return size;
}

void parser_free(http_parser *parser) {
    text_free(&parser->request.head);
    text_free(&parser->request.body);
}
