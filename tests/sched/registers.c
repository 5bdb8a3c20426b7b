/* A preempted goroutine gets back every register, and needs no stack to be preempted on. */
#include <alloca.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "support/test.h"
#include "support/workloads.h"

GO_TEST(the_signal_stack_fits_this_cpu) {
    stack_t stack;
    assert_ok(sigaltstack(NULL, &stack));
    assert_false(stack.ss_flags & SS_DISABLE);
    assert_at_least(stack.ss_size, getauxval(AT_MINSIGSTKSZ) + 8192);
}

enum { LOOPS = 3, STACK = 16 * 1024, STACK_LEFT = 1024, RED_ZONE_WORDS = 16 };

typedef struct {
    alignas(64) unsigned char bytes[4096];
} cpu_state;

typedef struct {
    cpu_state original, pattern, before, after;
    uint64_t red_zone[RED_ZONE_WORDS];
    uint64_t flags;
    atomic_int stop;
} loop;

static loop loops[LOOPS];

#if defined(__x86_64__)
#include <cpuid.h>

/* Bits and offsets of XSAVE: x87, SSE, AVX, and the three parts of AVX-512. */
enum { COMPONENTS = 0xe7, MXCSR = 24, XMM = 160, XMM_END = 416, HEADER = 512 };
enum { CARRY_AND_DIRECTION = 0x401 };

static void fill(unsigned char *bytes, unsigned start, unsigned end, int seed) {
    for (unsigned i = start; i < end; i++)
        bytes[i] = (unsigned char)(i * 7 + i / 64 + (unsigned)seed * 31 + 1);
}

static void make_pattern(loop *me, int seed) {
    unsigned size = 0, offset = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &size, &offset, &c, &d) || !(c & bit_OSXSAVE))
        skip_test("this CPU has no XSAVE");
    unsigned enabled = 0;
    __asm__("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
    __asm__ volatile("xsave %0" : "+m"(me->original) : "a"(COMPONENTS), "d"(0));

    me->pattern = me->original;
    unsigned char *bytes = me->pattern.bytes;
    fill(bytes, 32, XMM_END, seed);
    bytes[MXCSR + 1] |= (unsigned char)((seed + 1) << 5); /* The rounding mode. */
    bytes[HEADER] = (unsigned char)(enabled & COMPONENTS);
    for (unsigned component = 2; component < 8; component++) {
        if (bytes[HEADER] & 1U << component) {
            __cpuid_count(0xd, component, size, offset, c, d);
            fill(bytes, offset, offset + size, seed);
        }
    }
}

/* Loads the pattern, and waits in a loop that changes no flag and no register but rcx. */
static void hold_pattern(loop *me) {
    __asm__ volatile(
        "xrstor %c[pattern](%%rdi)\n"
        "xsave %c[before](%%rdi)\n"
        "lea -128(%%rsp), %%rsp\n" /* The compiler may be using the real red zone. */
        ".irp word, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "mov %%rdi, 8 * \\word - 128(%%rsp)\n"
        ".endr\n"
        "stc; std\n"
        "1: mov %c[stop](%%rdi), %%ecx\n"
        "jrcxz 1b\n"
        ".irp word, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "mov 8 * \\word - 128(%%rsp), %%rcx\n"
        "mov %%rcx, %c[red_zone] + 8 * \\word(%%rdi)\n"
        ".endr\n"
        "pushfq; popq %c[flags](%%rdi); cld\n"
        "lea 128(%%rsp), %%rsp\n"
        "xsave %c[after](%%rdi)\n"
        "xrstor (%%rdi)\n"
        :
        : "D"(me), "a"(COMPONENTS),
          "d"(0), [pattern] "i"(offsetof(loop, pattern)), [before] "i"(offsetof(loop, before)),
          [after] "i"(offsetof(loop, after)), [red_zone] "i"(offsetof(loop, red_zone)),
          [flags] "i"(offsetof(loop, flags)), [stop] "i"(offsetof(loop, stop))
        : "rcx", "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
          "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

static void check_pattern(const loop *me) {
    assert_memory_equal(me->after.bytes + XMM, me->pattern.bytes + XMM, XMM_END - XMM);
    assert_memory_equal(me->after.bytes, me->before.bytes, sizeof me->after.bytes);
    assert_result(me->flags & CARRY_AND_DIRECTION, CARRY_AND_DIRECTION);
    for (int i = 0; i < RED_ZONE_WORDS; i++)
        assert_true(me->red_zone[i] == (uintptr_t)me);
}

#else

/* Elsewhere the compiler is trusted to keep these sums in vector registers. */
typedef uint64_t vector __attribute__((vector_size(256)));

static void make_pattern(loop *me, int seed) {
    memset(&me->before, seed + 1, sizeof(vector));
}

static void hold_pattern(loop *me) {
    vector sums;
    memcpy(&sums, &me->before, sizeof sums);
    uint64_t rounds = 0;
    for (; !me->stop; rounds++)
        sums = sums * 3 + 1;
    memcpy(&me->after, &sums, sizeof sums);
    me->flags = rounds;
}

static void check_pattern(const loop *me) {
    uint64_t sum = 0;
    memcpy(&sum, &me->before, sizeof sum);
    for (uint64_t i = 0; i < me->flags; i++)
        sum = sum * 3 + 1;
    for (size_t at = 0; at < sizeof(vector); at += sizeof sum)
        assert_memory_equal(me->after.bytes + at, &sum, sizeof sum);
}

#endif

__attribute__((noinline)) static void hold_with_little_stack(loop *me) {
    volatile char *used = alloca(STACK - STACK_LEFT);
    used[0] = 1;
    hold_pattern(me);
}

static atomic_int started;
static treadle_waitgroup finished;

static void hold_and_check(void *arg) {
    loop *me = &loops[number_of(arg)];
    make_pattern(me, number_of(arg));
    struct rusage before;
    struct rusage after;
    assert_ok(getrusage(RUSAGE_THREAD, &before));
    started++;
    hold_with_little_stack(me);
    assert_ok(getrusage(RUSAGE_THREAD, &after));
    assert_at_least(after.ru_nvcsw - before.ru_nvcsw, 3); /* It was really stopped. */
    check_pattern(me);
    treadle_waitgroup_done(&finished);
}

GO_TEST(vectors_flags_and_the_red_zone_survive, .procs = 1, .debug = SHORT_SLICES) {
    skip_if(UNDER_TSAN, "ThreadSanitizer holds signals back from a loop of assembly");
    treadle_waitgroup_add(&finished, LOOPS);
    for (intptr_t i = 0; i < LOOPS; i++)
        assert_ok(treadle_go_with(&(treadle_attr){.stack_size = STACK}, hold_and_check, (void *)i));
    assert_eventually(started == LOOPS);
    while (process_cpu_ns() < 600 * TREADLE_MS)
        assert_ok(treadle_sleep(20 * TREADLE_MS));
    for (int i = 0; i < LOOPS; i++)
        loops[i].stop = 1;
    assert_ok(treadle_waitgroup_wait(&finished, TREADLE_FOREVER));
}
