/* For tests that can be made longer or larger, and that watch their memory meanwhile. */
#ifndef TESTS_STRESS_GAUGES_H
#define TESTS_STRESS_GAUGES_H

#include <stdint.h>

uint64_t number_from_environment(const char *variable, uint64_t otherwise);

/* Resident bytes, once malloc has given back what it can. */
int64_t memory_in_use(void);

#endif
