/* Keeps a TCP transport open while closing it could lose what has been written. */
#ifndef TREADLE_TLS_LINGER_H
#define TREADLE_TLS_LINGER_H

#include <treadle.h>

/* Discards input until the kernel has sent all output; or if `tickets_are_due`, and so a reset is
 * all but certain, until the peer has acknowledged it. It waits only for TCP. */
void treadle__tls_linger(treadle_io transport, bool tickets_are_due, treadle_deadline deadline);

#endif
