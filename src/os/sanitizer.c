#include "os/sanitizer.h"

#include <unistd.h>

#include "arch/valgrind.h"
#include "os/call.h"

long treadle__race_close(int fd) {
    race_ignore_accesses(true);
    long error = OS_CALL(close(fd));
    race_ignore_accesses(false);
    return error;
}

const void *treadle__race_address_of(void (*fn)(void), const void *arg) {
    static uint64_t addresses[UNDER_TSAN ? 4096 : 1];
    uint64_t hash = ((uintptr_t)fn ^ (uintptr_t)arg) * UINT64_C(0x9E3779B97F4A7C15);
    return &addresses[(hash >> 32) % count_of(addresses)];
}

bool treadle__is_under_valgrind(void) {
    return ask_valgrind(VALGRIND_IS_RUNNING, 0, 0) > 0;
}

unsigned treadle__valgrind_add_stack(void *bottom, void *top) {
    return (unsigned)ask_valgrind(VALGRIND_ADD_STACK, (uintptr_t)bottom, (uintptr_t)top);
}

void treadle__valgrind_remove_stack(unsigned id) {
    (void)ask_valgrind(VALGRIND_REMOVE_STACK, id, 0);
}
