/* Seeded chance (SplitMix64). */
#ifndef TESTS_STRESS_DICE_H
#define TESTS_STRESS_DICE_H

#include <stdbool.h>
#include <stdint.h>

struct dice {
    uint64_t state;
};

static inline uint64_t throw_dice(struct dice *dice) {
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* From 0 to bound - 1. */
static inline int roll(struct dice *dice, int bound) {
    return (int)(((throw_dice(dice) >> 32) * (uint64_t)bound) >> 32);
}

static inline bool one_in(struct dice *dice, int odds) {
    return roll(dice, odds) == 0;
}

/* From 1 to `most`, and as often small as large. */
static inline int roll_size(struct dice *dice, int most) {
    int bound = most >> roll(dice, 32 - __builtin_clz((unsigned)most));
    return 1 + roll(dice, bound);
}

#endif
