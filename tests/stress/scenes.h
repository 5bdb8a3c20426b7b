/* Each scene uses some features in a shape that the dice choose, checks what must be conserved, and
 * leaves nothing behind. Any number may play at once, on goroutines or plain threads. */
#ifndef TESTS_STRESS_SCENES_H
#define TESTS_STRESS_SCENES_H

#include "stress/cast.h"

/* scheduling.c */
void play_spawn_tree(struct dice *dice);
void play_busy_relay(struct dice *dice);
void play_resizing(struct dice *dice);
void play_stopping_the_world(struct dice *dice);

/* channels.c */
void play_exchange(struct dice *dice);
void play_relay(struct dice *dice);
void play_polled_channel(struct dice *dice);

/* locks.c */
void play_locks(struct dice *dice);
void play_turn_taking(struct dice *dice);

/* cancelling.c */
void play_timers(struct dice *dice);
void play_group_tree(struct dice *dice);
void play_pool(struct dice *dice);

/* inspecting.c */
void play_inspecting(struct dice *dice);
void warm_up_inspecting(void); /* The first dump loads symbols, which stay in memory. */

/* streams.c */
void play_stream(struct dice *dice);

#endif
