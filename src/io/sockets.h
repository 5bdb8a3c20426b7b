/* What listening, dialing and adopting agree on about sockets. */
#ifndef TREADLE_IO_SOCKETS_H
#define TREADLE_IO_SOCKETS_H

#include <treadle/net.h>

#include "io/handle.h"

/* Makes a socket with Go's defaults. Returns its descriptor. */
int treadle__socket_new(int family, int type);

enum kind treadle__socket_kind(int family, int type);

/* Readies someone else's socket for adoption. Returns its kind. */
int treadle__socket_classify(struct resource *resource);

/* No event tells an unconnected Unix socket that its peer has room again. An attempt that finds
 * none returns this, and treadle__socket_attempt() repeats it after ever longer pauses. */
enum { PEER_IS_FULL = -EBUSY };

ssize_t treadle__socket_attempt(struct call *call, attempt_fn *attempt, void *arg);

#endif
