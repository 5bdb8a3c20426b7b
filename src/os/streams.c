#include "os/streams.h"

#include <stdio.h>
#include <stdio_ext.h>

#include "os/report.h"
#include "os/signal.h"

enum { SECONDS_FOR_EACH = 2 };

static atomic_int exit_status;
static atomic_int turns_taken;

#ifdef __GLIBC__
/* fflush(NULL) would stop at the first stream that is locked or full. This is in glibc's ABI. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
FILE *_IO_iter_begin(void);

static bool flush_next(void) {
    static FILE *_Atomic next;
    FILE *stream = atomic_fetch_add(&turns_taken, 1) == 0 ? _IO_iter_begin() : atomic_load(&next);
    if (stream) {
        atomic_store(&next, stream->_chain);
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
        if (__fpending(stream) > 0) {
            (void)fflush(stream);
        }
    }
    return stream;
}
#else
static bool flush_next(void) {
    FILE *const streams[] = {stdout, stderr, NULL};
    int turn = atomic_fetch_add(&turns_taken, 1);
    bool is_left = turn < (int)(sizeof streams / sizeof *streams);
    if (is_left) {
        (void)fflush(streams[turn]);
    }
    return is_left;
}
#endif

/* The alarm's handler takes over from a flush that is stuck. */
static _Noreturn void flush_the_rest(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info, (void)context;
    do {
        treadle__os_set_alarm(SECONDS_FOR_EACH, flush_the_rest);
    } while (flush_next());
    treadle__exit_at_once(atomic_load(&exit_status));
}

void treadle__os_flush_and_exit(int status) {
    atomic_store(&exit_status, status);
    (void)signal(SIGPIPE, SIG_IGN);
    flush_the_rest(0, NULL, NULL);
}
