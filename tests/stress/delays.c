/* This runs anywhere in the runtime, even in signal handlers, so it uses nothing of it. */
#include "delays.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "dice.h"

enum { PLACES = 1 << 14, ONE_PLACE_IN = 4 };

/* Updates may be lost, which is as good as any other chance. */
#define peek(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define poke(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

static uint64_t current_seed;
static unsigned current_vigour = 2;
static uint32_t visits[PLACES];

void delays_reseed(uint64_t seed, unsigned vigour) {
    poke(current_seed, seed);
    poke(current_vigour, vigour);
    for (int place = 0; place < PLACES; place++)
        poke(visits[place], 0);
}

static void linger(struct dice *dice) {
    int errno_before = errno;
    if (one_in(dice, 2)) {
        for (volatile int turns = roll(dice, 20000); turns > 0; turns--) {
        }
    } else if (one_in(dice, 16)) {
        sched_yield();
    } else {
        struct timespec time = {.tv_nsec = roll(dice, one_in(dice, 20) ? 3000000 : 200000)};
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &time, NULL);
    }
    errno = errno_before;
}

__attribute__((noinline)) void delay_at_random(void) {
    unsigned vigour = peek(current_vigour);
    uintptr_t caller = (uintptr_t)__builtin_return_address(0) - (uintptr_t)delay_at_random;
    struct dice dice = {peek(current_seed) ^ caller};
    if (vigour == 0 || !one_in(&dice, ONE_PLACE_IN))
        return;
    int place = roll(&dice, PLACES);
    uint32_t count = peek(visits[place]) % INT32_MAX + 1;
    poke(visits[place], count);
    dice.state += count;
    if ((unsigned)roll(&dice, (int)count) < vigour)
        linger(&dice);
}
