/* The search for a deadlock, held up between its steps as it may be on a busy machine. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "mem/mcache.h"
#include "os/thread.h"
#include "support/test.h"

enum { DELAY_MS = 100, LONGEST_WAIT_MS = 3000 };

static pthread_t helper;
static atomic_bool is_counting;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(treadle__os_count_threads) __real_treadle__os_count_threads,
    __wrap_treadle__os_count_threads;
__typeof__(treadle__find_object) __real_treadle__find_object, __wrap_treadle__find_object;

int __wrap_treadle__os_count_threads(void) {
    is_counting = true;
    assert_ok(poll(NULL, 0, DELAY_MS / 2));
    return __real_treadle__os_count_threads();
}

bool __wrap_treadle__find_object(unsigned object_class, bool (*visit)(void *object, void *arg),
                                 void *arg) {
    assert_ok(poll(NULL, 0, DELAY_MS));
    return __real_treadle__find_object(object_class, visit, arg);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void *set_timer(void *timer) {
    for (int ms = 0; !is_counting && ms < LONGEST_WAIT_MS; ms++) /* LTO bypasses the wrappers */
        assert_ok(poll(NULL, 0, 1));
    treadle_timer_reset(timer, DELAY_MS * TREADLE_MS);
    return NULL;
}

TEST(a_timer_that_is_set_and_fires_meanwhile_is_no_deadlock) {
    treadle_timer *timer = treadle_timer_new(PATIENCE);
    treadle_timer_stop(timer);
    assert_ok(pthread_create(&helper, NULL, set_timer, timer));
    assert_ok(treadle_chan_recv(treadle_timer_chan(timer), NULL, TREADLE_FOREVER));
    assert_ok(pthread_join(helper, NULL));
    treadle_timer_free(timer);
}
