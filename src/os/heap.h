/* malloc, for objects that outlive a shutdown. It must be called outside the runtime. */
#ifndef TREADLE_OS_HEAP_H
#define TREADLE_OS_HEAP_H

#include <stdlib.h>

#include "os/keep_errno.h"

static inline void *heap_alloc(size_t size) {
    KEEP_ERRNO;
    return malloc(size);
}

#endif
