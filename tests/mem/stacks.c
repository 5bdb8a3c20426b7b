/* Stacks are as large as promised, and cost memory only while they are used. */
#include <alloca.h>
#include <dlfcn.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

enum { KIB = 1024, MIB = KIB * KIB, OUR_FRAMES = 512 };

__attribute__((noinline)) static void fill_stack(size_t bytes) {
    volatile char *area = alloca(bytes);
    for (size_t at = 0; at < bytes; at += KIB)
        area[at] = 1;
}

static treadle_waitgroup filled;

static void fill_and_report(void *bytes) {
    fill_stack(*(size_t *)bytes - OUR_FRAMES);
    treadle_waitgroup_done(&filled);
}

static void check_usable(size_t asked, size_t usable) {
    /* Neither the name nor the argument may come out of what was promised. */
    size_t argument[1000] = {usable};
    treadle_attr attr = {.name = "filler", .stack_size = asked, .arg_size = sizeof argument};
    treadle_waitgroup_add(&filled, 1);
    assert_ok(treadle_go_with(&attr, fill_and_report, argument));
    assert_ok(treadle_waitgroup_wait(&filled, TREADLE_FOREVER));
}

GO_TEST(every_promised_byte_is_usable) {
    check_usable(0, 256 * KIB);
    check_usable(1, 16 * KIB);
    check_usable(100 * KIB, 128 * KIB);
    for (size_t size = 16 * KIB; size <= 16 * MIB; size *= 2)
        check_usable(size, size);
}

GO_TEST(the_largest_stack_is_not_committed) {
    int64_t before = resident_bytes();
    check_usable(KIB * MIB, 16 * KIB);
    assert_at_most(resident_bytes() - before, 16 * MIB);
}

GO_TEST(the_default_stack_is_enough_for_libc) {
    struct addrinfo *addresses = NULL;
    assert_ok(getaddrinfo("localhost", "80", NULL, &addresses));
    freeaddrinfo(addresses);
    assert_true(fprintf(stderr, "unbuffered: %d\n", 1) > 0);
    assert_at_least(snprintf(NULL, 0, "%.10000Lf", 1e4000L), 14000);
    void *library = dlopen("libm.so.6", RTLD_NOW);
    assert_non_null(library);
    assert_ok(dlclose(library));
}

static void use_16_kib(void *unused) {
    (void)unused;
    fill_stack(16 * KIB);
}

GO_TEST(goroutines_that_run_in_turn_share_a_warm_stack, .procs = 1, .debug = NO_PREEMPTION) {
    skip_if(UNDER_TSAN, "ThreadSanitizer keeps memory for each goroutine");
    enum { COUNT = 20000 };
    int64_t before = resident_bytes();
    spawn_many(COUNT, use_16_kib);
    assert_at_most(resident_bytes() - before, COUNT * KIB); /* Not even a page each. */
    join_all();
    assert_at_most(resident_bytes() - before, COUNT * KIB);
}

static treadle_waitgroup gate;
static atomic_int parked;
static size_t depth;

static void park(void *unused) {
    (void)unused;
    fill_stack(depth);
    parked++;
    assert_ok(treadle_waitgroup_wait(&gate, TREADLE_FOREVER));
}

static void park_many(int count, size_t stack_used) {
    depth = stack_used;
    parked = 0;
    treadle_waitgroup_add(&gate, 1);
    spawn_many(count, park);
    assert_eventually(parked == count);
}

static void release_all(void) {
    treadle_waitgroup_done(&gate);
    join_all();
}

GO_TEST(a_parked_goroutine_costs_about_a_page, .procs = 2) {
    skip_if(UNDER_SANITIZER, "a sanitizer keeps memory of its own for each stack");
    enum { COUNT = 10000 };
    int64_t before = resident_bytes();
    park_many(COUNT, 16);
    assert_at_most((resident_bytes() - before) / COUNT, getpagesize() + KIB);
    release_all();
}

/* Whether the mapping that holds an address has a flag in /proc/self/smaps. */
static bool mapping_has_flag(const void *address, const char *flag) {
    FILE *smaps = fopen("/proc/self/smaps", "re");
    assert_non_null(smaps);
    bool inside = false;
    bool found = false;
    for (char line[1024]; fgets(line, sizeof line, smaps);) {
        char *rest = NULL;
        uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoull(rest + 1, NULL, 16);
        else if (inside && strncmp(line, "VmFlags:", 8) == 0)
            found = strstr(line, flag) != NULL;
    }
    assert_ok(fclose(smaps));
    return found;
}

GO_TEST(stacks_get_no_huge_pages_and_are_not_executable) {
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        skip_test("this kernel has no transparent huge pages");
    assert_true(mapping_has_flag(__builtin_frame_address(0), " nh"));
    assert_false(mapping_has_flag(__builtin_frame_address(0), " ex"));
}

static void check_memory_comes_back(void) {
    skip_if(UNDER_SANITIZER, "a sanitizer keeps memory of its own for each stack");
    int64_t before = resident_bytes();
    park_many(400, 128 * KIB);
    assert_at_least(resident_bytes() - before, 400 * 100 * KIB);
    release_all();
    assert_eventually(resident_bytes() - before < 400 * 16 * KIB);
}

TEST(an_idle_runtime_returns_unused_stacks, .procs = 2, .debug = "sweep=20") {
    check_memory_comes_back();
    check_memory_comes_back();
}

TEST(a_busy_runtime_returns_unused_stacks, .procs = 1, .debug = "sweep=20") {
    skip_if(UNDER_SANITIZER, "a sanitizer keeps memory of its own for each stack");
    spawn(keep_yielding, NULL);
    int64_t before = resident_bytes();
    park_many(400, 128 * KIB);
    treadle_waitgroup_done(&gate);
    assert_eventually(resident_bytes() - before < 400 * 16 * KIB);
    stop_and_join_all();
}

TEST(the_sweep_runs_by_default, .procs = 2) {
    check_memory_comes_back();
}

static void keep_a_pattern(void *arg) {
    volatile char pattern[20 * KIB];
    for (size_t at = 0; at < sizeof pattern; at += 64)
        pattern[at] = (char)(number_of(arg) | 1);
    assert_ok(treadle_sleep(number_of(arg) % 8 * TREADLE_MS));
    for (size_t at = 0; at < sizeof pattern; at += 64)
        assert_result(pattern[at], (char)(number_of(arg) | 1));
}

GO_TEST(the_sweep_spares_stacks_in_use, .procs = 4, .debug = "sweep=1") {
    for (int round = 0; round < 20; round++) {
        spawn_many(round % 2 ? 300 : 30, keep_a_pattern);
        join_all();
    }
}

TEST(shutdown_returns_the_address_space, .procs = 2) {
    skip_if(UNDER_TSAN, "ThreadSanitizer keeps memory for each goroutine");
    int64_t space = 0;
    int mappings = 0;
    for (int round = 0; round < 4; round++) {
        park_many(2000, 16);
        release_all();
        assert_ok(treadle_shutdown(TREADLE_FOREVER));
        if (round == 0) { /* libc keeps some of what the first threads used. */
            space = address_space_bytes();
            mappings = count_mappings();
        }
    }
    assert_at_most(address_space_bytes() - space, 2000 * 256 * KIB / 2);
    assert_at_most(count_mappings() - mappings, 50);
}

TEST(mlockall_does_not_commit_or_pin_stacks, .procs = 2, .debug = "sweep=20") {
    skip_if(UNDER_SANITIZER, "a sanitizer keeps memory of its own for each stack");
    if (mlockall(MCL_FUTURE) != 0)
        skip_test("this process may not lock memory");
    void *probe = mmap(NULL, KIB * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED)
        skip_test("this process may lock too little memory");
    assert_ok(munmap(probe, KIB * MIB));

    park_many(10, 16); /* The stacks of threads are locked, as the program asked. */
    release_all();
    int64_t before = resident_bytes();
    park_many(2000, 16);
    assert_at_most(resident_bytes() - before, 2000 * 64 * KIB);
    release_all();
    check_memory_comes_back();
}
