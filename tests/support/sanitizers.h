/* For tests that a sanitizer changes. The build defines UNDER_ASAN and UNDER_TSAN, as 0 or 1. */
#ifndef TESTS_SUPPORT_SANITIZERS_H
#define TESTS_SUPPORT_SANITIZERS_H

#include "support/assertions.h"

#define UNDER_SANITIZER (UNDER_ASAN || UNDER_TSAN)

/* A count of rounds or goroutines. To ThreadSanitizer each goroutine is as costly as a thread. */
#define SCALED(count) (UNDER_TSAN ? (count) / 50 : (count))

static inline void skip_if(bool applies, const char *reason) {
    if (applies)
        skip_test(reason);
}

#endif
