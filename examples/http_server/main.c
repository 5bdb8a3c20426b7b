/* An HTTP server with two pages: GET / says hello, and POST /echo returns what it is sent. */
#include "../common/service.h"
#include "http.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: http_server [OPTION...]\n"
                            "  --listen ADDRESS     (127.0.0.1:8080)\n"
                            "  --certificate FILE   serve HTTPS\n"
                            "  --key FILE           if it is not in the certificate's file\n"
                            "  --max-body BYTES     (1048576)\n"
                            "  --timeout MS         for a handshake, a request or a reply (10000)\n"
                            "  --idle-timeout MS    between requests (60000)\n";

static bool is_path(const http_request *request, const char *path) {
    size_t size = strcspn(request->target, "?");
    return size == strlen(path) && memcmp(request->target, path, size) == 0;
}

static bool is_method(const http_request *request, const char *method) {
    return strcmp(request->method, method) == 0;
}

static void allow_only(http_response *response, const char *header) {
    response->status = 405;
    response->headers = header;
}

static void handle(const http_request *request, http_response *response) {
    if (is_path(request, "/")) {
        if (is_method(request, "GET") || is_method(request, "HEAD")) {
            text_add_string(&response->body, "Hello, world\n");
        } else {
            allow_only(response, "Allow: GET, HEAD\r\n");
        }
    } else if (is_path(request, "/echo")) {
        if (is_method(request, "POST")) {
            response->content_type = "application/octet-stream";
            text_add(&response->body, request->body.data, request->body.size);
        } else {
            allow_only(response, "Allow: POST\r\n");
        }
    } else {
        response->status = 404;
        text_add_string(&response->body, "There is no such page.\n");
    }
}

static bool parse_options(int argc, char **argv, const char **address, http_server *server,
                          treadle_tls_options *tls) {
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'},
        {"certificate", required_argument, NULL, 'c'},
        {"key", required_argument, NULL, 'k'},
        {"max-body", required_argument, NULL, 'b'},
        {"timeout", required_argument, NULL, 't'},
        {"idle-timeout", required_argument, NULL, 'i'},
        {0},
    };
    for (;;) {
        switch (getopt_long(argc, argv, "", options, NULL)) {
        case 'l':
            *address = optarg;
            break;
        case 'c':
            tls->certificate_file = optarg;
            break;
        case 'k':
            tls->key_file = optarg;
            break;
        case 'b':
            server->max_body = (size_t)positive_argument("--max-body", optarg);
            break;
        case 't':
            server->timeout = positive_argument("--timeout", optarg) * TREADLE_MS;
            break;
        case 'i':
            server->idle_timeout = positive_argument("--idle-timeout", optarg) * TREADLE_MS;
            break;
        case -1:
            return optind == argc;
        default:
            return false;
        }
    }
}

int main(int argc, char **argv) {
    const char *address = "127.0.0.1:8080";
    http_server server = {.handle = handle, HTTP_DEFAULT_LIMITS};
    treadle_tls_options options = {.protocols = "http/1.1, http/1.0"};
    if (!parse_options(argc, argv, &address, &server, &options)) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    treadle_tls_config *tls = NULL;
    treadle_tls_error why;
    if ((options.certificate_file || options.key_file) &&
        treadle_tls_config_new_server(&tls, &options, &why) < 0) {
        fprintf(stderr, "%s\n", why.text);
        return EXIT_FAILURE;
    }
    server.tls = tls;
    int status = run_service(address, http_serve, &server);
    treadle_tls_config_free(tls);
    return status;
}
