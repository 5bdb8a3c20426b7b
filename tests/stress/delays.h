/* Random delays at every point where threads can race.
 *
 * With TREADLE_DELAYS on, the compiler includes this before each file of the library. Threads meet
 * only at atomic operations, so wrapping the builtins behind <stdatomic.h> reaches every step of
 * every protocol, and the library's own code needs no mark. */
#ifndef TESTS_STRESS_DELAYS_H
#define TESTS_STRESS_DELAYS_H

#include <stdint.h>

/* Picks other places to linger at. Each gets about `vigour` delays whenever its count of visits
 * doubles, so the rarest steps are delayed the most. With 0 there are none. */
void delays_reseed(uint64_t seed, unsigned vigour);

void delay_at_random(void);

#ifdef WRAP_ATOMICS
#define DELAYED_LOAD(operation) (delay_at_random(), operation)
#define DELAYED_STORE(operation) (delay_at_random(), operation, delay_at_random())
#define DELAYED_UPDATE(operation)                             \
    __extension__({                                           \
        __auto_type delayed_result = DELAYED_LOAD(operation); \
        delay_at_random();                                    \
        delayed_result;                                       \
    })

#define __atomic_load(...) DELAYED_LOAD(__atomic_load(__VA_ARGS__))
#define __atomic_store(...) DELAYED_STORE(__atomic_store(__VA_ARGS__))
#define __atomic_exchange(...) DELAYED_STORE(__atomic_exchange(__VA_ARGS__))
#define __atomic_compare_exchange(...) DELAYED_UPDATE(__atomic_compare_exchange(__VA_ARGS__))
#define __atomic_fetch_add(...) DELAYED_UPDATE(__atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_sub(...) DELAYED_UPDATE(__atomic_fetch_sub(__VA_ARGS__))
#define __atomic_fetch_or(...) DELAYED_UPDATE(__atomic_fetch_or(__VA_ARGS__))
#define __atomic_fetch_and(...) DELAYED_UPDATE(__atomic_fetch_and(__VA_ARGS__))
#endif

#endif
