/* Says which seed was playing when the process crashes, and makes a crash of a hang. */
#ifndef TESTS_STRESS_WATCHDOG_H
#define TESTS_STRESS_WATCHDOG_H

#include <stdint.h>

/* Before the runtime starts. */
void watchdog_install(void);

/* Gives the round that begins now two minutes. */
void watchdog_begin_round(uint64_t first_seed, uint64_t seed);

#endif
