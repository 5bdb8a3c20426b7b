/* Turning an endpoint into addresses. */
#ifndef TREADLE_IO_RESOLVE_H
#define TREADLE_IO_RESOLVE_H

#include "io/address.h"

/* Returns how many addresses it stored, at least 1. A host that was left out becomes `if_empty`. */
int treadle__resolve(treadle_address *out, size_t capacity, const struct endpoint *endpoint,
                     enum well_known_host if_empty, treadle_deadline deadline);

#endif
