/* Small things that the files of src/io share. */
#ifndef TREADLE_IO_COMMON_H
#define TREADLE_IO_COMMON_H

#include <limits.h>
#include <stdlib.h>

#include "os/keep_errno.h"
#include "sched/wait.h"

enum { DEFAULT_BUFFER_CAPACITY = 4096 };

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Not zeroed: the pages of a buffer that is never used cost nothing. */
static inline void *allocate_with_buffer(size_t header, size_t capacity) {
    KEEP_ERRNO;
    return capacity <= SSIZE_MAX - header ? malloc(header + capacity) : NULL;
}

static inline void free_keeping_errno(void *memory) {
    KEEP_ERRNO;
    free(memory);
}

/* Cancellation wins even if a call could proceed without waiting. */
static inline int check_cancellation(treadle_deadline deadline) {
    return is_cancelled(current_goroutine(), deadline.ns) ? -ECANCELED : 0;
}

#endif
