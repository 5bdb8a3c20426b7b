/* Calls that wait, made in goroutines of their own so that a test can watch them.
 *
 * On one P with NO_PREEMPTION a goroutine runs until it waits, so the answers here are exact.
 */
#ifndef TESTS_SYNC_CALLS_H
#define TESTS_SYNC_CALLS_H

#include <stdatomic.h>

#include "support/test.h"
#include "support/workloads.h"

typedef struct {
    int (*fn)(void *);
    void *arg;
    treadle_group *group; /* Cancel this to cancel the call. */
    atomic_bool begun;
    atomic_bool ended;
    int result;
} call;

/* Starts fn(arg), and returns once that has begun. */
void begin_call(call *it, int (*fn)(void *), void *arg);

/* Lets all others run, and tells whether the call has still not ended. */
bool is_waiting(call *it);

/* Waits for the call, and returns its result. */
int end_call(call *it);

/* Returns fn(arg), as run by a member of a group that is cancelled already. */
int call_cancelled(int (*fn)(void *), void *arg);

/* Calls for the above. */
int sleep_until_cancelled(void *unused);
int receive_int(void *chan); /* Returns the value or an error. */

/* These check that they succeed. */
treadle_group *new_group(treadle_deadline deadline);
treadle_chan *new_int_chan(size_t capacity);
void put_int(treadle_chan *chan, int value);
int take_int(treadle_chan *chan);

/* Seeds a generator from TEST_SEED, which is 1 unless set, and the number of a stream. */
uint64_t seed_random(int stream);
int random_below(uint64_t *state, int bound);

#define AN_HOUR (3600 * TREADLE_SEC)

#endif
