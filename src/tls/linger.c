/* A closed socket that has input, or gets some, drops its output and resets the connection. TLS
 * sends input that the program knows nothing of: tickets, and the notice of a half-close. */
#include "tls/linger.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

enum { MOST_LAST_READS = 16 };

#define FIRST_PAUSE (100 * TREADLE_US)
#define LONGEST_PAUSE (20 * TREADLE_MS)

/* Only TCP answers the first request. */
static int count_output(int fd, void *with_unacknowledged) {
    int bytes = 0;
    bool is_known = ioctl(fd, SIOCOUTQNSD, &bytes) == 0 &&
                    (!*(bool *)with_unacknowledged || ioctl(fd, SIOCOUTQ, &bytes) == 0);
    return is_known ? bytes : -ENOTSUP;
}

static ssize_t discard_input(treadle_io transport, treadle_deadline deadline) {
    char input[4096];
    return treadle_read(transport, input, sizeof input, deadline);
}

void treadle__tls_linger(treadle_io transport, bool tickets_are_due, treadle_deadline deadline) {
    int output = treadle_io_control(transport, count_output, &tickets_are_due);
    /* No event tells that the output has gone. */
    for (int64_t pause = FIRST_PAUSE; output > 0 && treadle_now() < deadline.ns;) {
        ssize_t got = discard_input(transport, treadle_after(pause));
        if (got <= 0 && got != -ETIMEDOUT) {
            break;
        }
        pause = pause < LONGEST_PAUSE ? 2 * pause : pause;
        output = treadle_io_control(transport, count_output, &tickets_are_due);
    }
    for (int reads = 0; (output >= 0 || tickets_are_due) && reads < MOST_LAST_READS; reads++) {
        if (discard_input(transport, TREADLE_NOW) <= 0) {
            break;
        }
    }
}
