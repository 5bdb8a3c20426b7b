/* For code that calls libc or the user, yet must leave errno alone. */
#ifndef TREADLE_OS_KEEP_ERRNO_H
#define TREADLE_OS_KEEP_ERRNO_H

#include "os/base.h"

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* Puts errno back at the end of the block, on whichever thread the goroutine is by then. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno

#endif
