/* The part of cmocka that the tests use. Debian builds it neither for musl nor for static linking,
 * and its AArch64 build would need a second architecture in dpkg. */
#ifndef CI_PLATFORMS_CMOCKA_H
#define CI_PLATFORMS_CMOCKA_H

#include <string.h>

#define assert_false(condition) assert_true(!(condition))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_int_equal(a, b) assert_result((int64_t)(a), (int64_t)(b))
#define assert_int_not_equal(a, b) assert_true((int64_t)(a) != (int64_t)(b))
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_in_range(value, low, high) \
    assert_between_at(__FILE__, __LINE__, #value, (int64_t)(value), (int64_t)(low), (int64_t)(high))

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    void *initial_state;
};

/* There is only ever one, and a failure aborts. */
#define cmocka_run_group_tests(tests, setup, teardown) \
    ((tests)->test_func(&(void *){(tests)->initial_state}), 0)

#endif
