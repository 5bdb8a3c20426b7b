/* For src/os only. Every wrapper there returns a negated errno value and leaves errno alone. */
#ifndef TREADLE_OS_CALL_H
#define TREADLE_OS_CALL_H

#include <time.h>

#include "os/base.h"

#define OS_CALL(call)                    \
    __extension__({                      \
        int *errno_slot = &errno;        \
        int errno_before = *errno_slot;  \
        long call_result = (long)(call); \
        if (call_result == -1) {         \
            call_result = -*errno_slot;  \
            *errno_slot = errno_before;  \
        }                                \
        call_result;                     \
    })

static inline struct timespec to_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / TREADLE_SEC, .tv_nsec = ns % TREADLE_SEC};
}

#endif
