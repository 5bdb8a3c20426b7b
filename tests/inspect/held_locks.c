/* Dumps while the program holds a lock of the dynamic loader's. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "states.h"
#include "support/workloads.h"

static void require_glibc(void) {
#ifndef __GLIBC__
    skip_test("these are glibc's locks");
#endif
    skip_if(UNDER_TSAN, "ThreadSanitizer holds back the signal that stops a loop");
}

static int ends[2];

static void *load_from_pipe(void *unused) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    assert_null(dlopen(path, RTLD_NOW));
    return unused;
}

static bool is_pipe_empty(void) {
    int bytes = 0;
    assert_ok(ioctl(ends[0], FIONREAD, &bytes));
    return bytes == 0;
}

/* The main thread's stack has frames with no source, which are named by their object. */
GO_TEST(a_dump_does_not_wait_for_dlopen) {
    require_glibc();
    alarm(PATIENCE / TREADLE_SEC);
    assert_ok(pipe(ends));
    assert_result(write(ends[1], "", 1), 1);
    pthread_t loader; /* not a goroutine, since no thread can be made to replace it meanwhile */
    assert_ok(pthread_create(&loader, NULL, load_from_pipe, NULL));
    assert_eventually(is_pipe_empty());
    assert_eventually(strstr(dump_now(), "plain thread"));
    assert_ok(close(ends[1]));
    assert_ok(pthread_join(loader, NULL));
    assert_ok(close(ends[0]));
}
