/* treadle-server WORKLOAD: a goroutine for each connection. It runs until its input is closed. */
#include "../../examples/common/service.h"
#include "../../examples/http_server/http.h"
#include "../treadle/bench.h"
#include "scenario.h"

#include <stdio.h>
#include <unistd.h>

static treadle_io listener;
static size_t buffer_size;
static treadle_tls_config *tls;

static void echo(treadle_io connection) {
    char buffer[buffer_size];
    ssize_t got = 0;
    while ((got = treadle_read(connection, buffer, sizeof buffer, TREADLE_FOREVER)) > 0 &&
           treadle_write(connection, buffer, (size_t)got, NULL, TREADLE_FOREVER) == 0) {
    }
    treadle_close(connection);
}

static void serve_stream(void *arg) {
    treadle_io connection = *(treadle_io *)arg;
    if (tls) {
        must(treadle_tls_server(&connection, connection, tls, NULL, TREADLE_FOREVER));
    }
    echo(connection);
}

static void serve_streams(void *unused) {
    (void)unused;
    for (;;) {
        treadle_io connection;
        must(treadle_accept(&connection, listener, TREADLE_FOREVER));
        go_copy(serve_stream, &connection, sizeof connection);
    }
}

static void serve_datagrams(void *unused) {
    (void)unused;
    char buffer[SMALL_BUFFER];
    treadle_address peer;
    for (;;) {
        int got =
            must((int)treadle_recv_from(listener, buffer, sizeof buffer, &peer, TREADLE_FOREVER));
        must(treadle_send_to(listener, buffer, (size_t)got, &peer, TREADLE_FOREVER));
    }
}

static void say_hello(const http_request *request, http_response *response) {
    (void)request;
    text_add_string(&response->body, HELLO_BODY);
}

/* As the example runs: with its limits and deadlines, and in a group that can be cancelled. */
static int serve_http(void *unused) {
    (void)unused;
    http_server server = {.handle = say_hello, HTTP_DEFAULT_LIMITS};
    return must(serve_connections(&(service){listener, http_serve, &server}));
}

int main(int argc, char **argv) {
    if (argc < 2) {
        die("usage", "treadle-server WORKLOAD");
    }
    const scenario *plan = find_scenario(argv[1]);
    buffer_size = plan->message_size > SMALL_BUFFER ? plan->message_size : SMALL_BUFFER;
    treadle_tls_error why;
    if (plan->protocol == TLS_ECHO &&
        treadle_tls_config_new_server(
            &tls, &(treadle_tls_options){.certificate_file = certificate_path()}, &why) < 0) {
        die("TLS", why.text);
    }

    must(treadle_listen(&listener, plan->protocol == UDP_ECHO ? "udp" : "tcp", "127.0.0.1:0"));
    if (plan->protocol == HTTP_HELLO) {
        must(treadle_group_go(must_exist(treadle_group_new(TREADLE_FOREVER)), serve_http, NULL));
    } else {
        must(treadle_go(plan->protocol == UDP_ECHO ? serve_datagrams : serve_streams, NULL));
    }
    treadle_address address;
    char spelling[TREADLE_ADDRESS_MAX];
    must(treadle_own_address(listener, &address));
    printf("address=%s\n", treadle_address_format(&address, spelling));
    fflush(stdout);

    while (getchar() != EOF) {
    }
    _exit(0); /* Goroutines may still be in OpenSSL, which exit() would tear down. */
}
