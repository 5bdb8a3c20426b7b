/* The one header that a test file includes. CONTRIBUTING.md shows how to use it.
 *
 * Each case has a process to itself. After it, the runtime is shut down, and the threads and
 * descriptors must be back to what they were.
 */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <treadle.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "support/assertions.h"
#include "support/child.h"
#include "support/process.h"
#include "support/sanitizers.h"

typedef struct test_case {
    const char *name;
    void (*body)(void);
    bool as_goroutine;
    int procs;         /* Option: TREADLE_PROCS. */
    const char *debug; /* Option: added to TREADLE_DEBUG. */
    bool endless;      /* Option: goroutines are left running, so there is no leak check. */
    struct test_case *next;
} test_case;

void register_test(test_case *test);

/* TEST(name, options...) { body } runs on the main thread, before the runtime has started. */
#define TEST(id, ...) DEFINE_TEST(id, false, __VA_ARGS__)

/* GO_TEST(name, options...) { body } runs as a goroutine. */
#define GO_TEST(id, ...) DEFINE_TEST(id, true, __VA_ARGS__)

#define DEFINE_TEST(id, goroutine, ...)                                              \
    static void test_##id(void);                                                     \
    __attribute__((constructor)) static void register_##id(void) {                   \
        _Pragma("GCC diagnostic push");                                              \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"");          \
        static test_case test = {                                                    \
            .name = #id, .body = test_##id, .as_goroutine = goroutine, __VA_ARGS__}; \
        _Pragma("GCC diagnostic pop");                                               \
        register_test(&test);                                                        \
    }                                                                                \
    static void test_##id(void)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#ifdef __cplusplus
}
#endif

#endif
