/* Goroutines that many tests of the scheduler need. */
#ifndef TESTS_SUPPORT_WORKLOADS_H
#define TESTS_SUPPORT_WORKLOADS_H

#include <treadle.h>

/* For `.debug`: no slice ends during the test, so the order of goroutines is fixed. */
#define NO_PREEMPTION "slice=60000000"

/* For `.debug`: goroutines lose their P as often as can be. */
#define SHORT_SLICES "slice=100"

/* Starts a goroutine that join_all() waits for. */
void spawn(void (*fn)(void *), void *arg);

/* Starts `count` of them. Each gets its number from 0, which number_of() reads. */
void spawn_many(int count, void (*fn)(void *));
int number_of(const void *arg);

void join_all(void);

/* Makes stopping() true, and waits as join_all() does. */
void stop_and_join_all(void);
bool stopping(void);

/* Bodies for spawn(). Each runs until stopping(), and counts in loops_started(). */
void spin(void *unused); /* Makes no Treadle call. */
void keep_yielding(void *unused);
int loops_started(void);

/* Starts two goroutines that bounce a value until stopping(). Each calls `turn` when it has it. */
void spawn_ping_pong(void (*turn)(void));

#endif
