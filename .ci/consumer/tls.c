/* A user's program on treadle-tls. Its handshake with a peer that speaks no TLS goes through the
 * add-on, the core and OpenSSL. */
#include <stdio.h>
#include <string.h>

#include <treadle.h>
#include <treadle/tls.h>

int main(void) {
    const char *reply = "HTTP/1.0 400 Bad Request\r\n\r\n";
    treadle_tls_config *config = NULL;
    treadle_io client;
    treadle_io server;
    if (treadle_tls_config_new_client(&config, NULL, NULL) < 0 ||
        treadle_memory_pair(&client, &server, 0) < 0 ||
        treadle_write(server, reply, strlen(reply), NULL, TREADLE_FOREVER) < 0)
        return 1;
    treadle_io secure;
    int result = treadle_tls_client(&secure, client, config, "localhost", NULL, TREADLE_FOREVER);
    puts(result == -EBADMSG ? "ok" : strerror(-result));
    return 0;
}
