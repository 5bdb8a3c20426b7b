/* The actors of a scene. Each is by chance a goroutine, one locked to its thread, or a plain
 * thread, and fidgets between the steps of its part. */
#ifndef TESTS_STRESS_CAST_H
#define TESTS_STRESS_CAST_H

#include <pthread.h>
#include <stdatomic.h>

#include "stress/dice.h"
#include "support/test.h"

enum { LARGEST_CAST = 16 };

struct actor {
    struct dice dice;
    void *scene;
    int number;
    void (*part)(struct actor *me);
    struct cast *cast;
    enum { AS_GOROUTINE, AS_LOCKED, AS_THREAD } guise;
    pthread_t thread;
};

/* Zeroed, with `dice` set, it is ready. */
struct cast {
    struct dice *dice;
    treadle_waitgroup playing;
    int size;
    struct actor actors[LARGEST_CAST];
};

/* Starts `count` actors in one part, numbered from 0. */
void cast_add(struct cast *cast, int count, void (*part)(struct actor *me), void *scene);

/* Waits for them all, and leaves the cast empty. */
void cast_join(struct cast *cast);

/* Set between rounds. One step in so many is followed by something that disturbs the scheduler. */
extern int fidget_odds;
void fidget(struct dice *dice);

/* At most `most`, and fewer when fidgeting makes each step slow. */
int steps_allowed(int most);

/* Now, never, or within microseconds. */
treadle_deadline any_deadline(struct dice *dice);

/* After a call that had such a deadline: whether it succeeded. It may only have timed out, and not
 * early. */
bool in_time(struct dice *dice, int64_t result, treadle_deadline deadline);

/* Goroutines count here as they compute. */
extern atomic_uint steps_computed;

#endif
