/* Plays rounds of scenes for STRESS_SECONDS. A round's seed decides its scenes and all that their
 * actors choose, but not the kernel's schedule. Seeds count up from STRESS_SEED. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stress/delays.h"
#include "stress/gauges.h"
#include "stress/scenes.h"
#include "stress/watchdog.h"
#include "support/faults.h"

enum { MOST_SCENES = 8, LONGEST_LIFE = 16, MIB = 1 << 20 };

static void (*const scenes[])(struct dice *) = {
    play_spawn_tree,     play_busy_relay, play_resizing,   play_stopping_the_world,
    play_exchange,       play_relay,      play_locks,      play_turn_taking,
    play_timers,         play_stream,     play_group_tree, play_pool,
    play_polled_channel, play_inspecting,
};

struct run {
    int64_t start, duration;
    uint64_t life_seed, seed;
    int rounds;
};

static struct run begin_run(void) {
    struct run run = {.start = treadle_now()};
    run.duration = (int64_t)number_from_environment("STRESS_SECONDS", 2) * TREADLE_SEC;
    run.seed = number_from_environment("STRESS_SEED", (uint64_t)run.start);
    watchdog_install();
    return run;
}

static int percent_done(const struct run *run) {
    return (int)((treadle_now() - run->start) / (run->duration / 100 + 1));
}

static void choose_settings(struct run *run) {
    struct dice dice = {~run->seed};
    char text[128];
    run->life_seed = run->seed;
    snprintf(text, sizeof text, "%d", roll_size(&dice, 64));
    assert_ok(setenv("TREADLE_PROCS", text, 1));
    int slice = roll_size(&dice, 10000);
    int sweep = roll_size(&dice, 50);
    const char *guard = one_in(&dice, 3) ? "mprotect" : "auto";
    snprintf(text, sizeof text, "slice=%d,sweep=%d,guard=%s,asyncpreemptoff=%d", slice, sweep,
             guard, one_in(&dice, 8));
    assert_ok(setenv("TREADLE_DEBUG", text, 1));
}

static void play_scene(struct actor *me) {
    scenes[roll(&me->dice, COUNT_OF(scenes))](&me->dice);
}

/* Many rounds have a single scene: other activity would hide a lost wake-up. */
static void play_round(struct run *run) {
    struct dice dice = {run->seed};
    watchdog_begin_round(run->life_seed, run->seed);
    delays_reseed(run->seed, one_in(&dice, 4) ? 0 : (unsigned)roll_size(&dice, 8));
    fidget_odds = 1 << (2 * roll(&dice, 8));
    struct cast cast = {.dice = &dice};
    cast_add(&cast, roll_size(&dice, MOST_SCENES), play_scene, NULL);
    cast_join(&cast);
    run->seed++;
    run->rounds++;
}

struct holdings {
    int threads, descriptors;
    int64_t memory;
};

static struct holdings take_stock(void) {
    return (struct holdings){count_threads(), count_descriptors(), memory_in_use()};
}

/* The runtime keeps the most threads that it has needed, and the pages of a few that have ended. */
static bool has_grown(struct holdings before) {
    struct holdings now = take_stock();
    int64_t new_threads = now.threads > before.threads ? now.threads - before.threads : 0;
    uint64_t usual = UNDER_ASAN || UNDER_TSAN ? 4096 : 12; /* they hold freed memory back */
    int64_t spare = (int64_t)number_from_environment("STRESS_SPARE_MIB", usual) * MIB;
    return now.descriptors > before.descriptors ||
           now.memory > before.memory + spare + new_threads * MIB / 16;
}

static void report(const struct run *run) {
    struct holdings now = take_stock();
    printf("%4" PRId64 " s: %d rounds, %d threads, %d descriptors, %.1f MiB\n",
           (treadle_now() - run->start) / TREADLE_SEC, run->rounds, now.threads, now.descriptors,
           (double)now.memory / MIB);
}

static void live_once(struct run *run) {
    choose_settings(run);
    for (int left = roll_size(&(struct dice){run->seed}, LONGEST_LIFE); left > 0; left--)
        play_round(run);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

TEST(many_short_lives_leave_nothing) {
    struct run run = begin_run();
    struct holdings fresh = take_stock();
    warm_up_inspecting();
    struct holdings warm = {0};
    do {
        live_once(&run);
        assert_result(count_descriptors(), fresh.descriptors);
        assert_eventually(count_threads() == fresh.threads);
        if (percent_done(&run) < 25 || !warm.memory)
            warm = take_stock();
        assert_false(has_grown(warm));
    } while (percent_done(&run) < 100);
    report(&run);
}

static void use_the_poller(void) {
    treadle_io ends[2];
    assert_ok(treadle_socket_pair(&ends[0], &ends[1], "unix"));
    assert_result(treadle_read(ends[0], (char[1]){0}, 1, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_ok(treadle_close(ends[0]));
    assert_ok(treadle_close(ends[1]));
}

TEST(one_long_life_stays_flat) {
    enum { MOST_THREADS = 1000 }; /* more than all the actors of a round could hold */
    struct run run = begin_run();
    warm_up_inspecting();
    choose_settings(&run);
    use_the_poller();
    struct holdings warm = {0};
    for (int percent = 10; percent <= 100; percent += 10) {
        do
            play_round(&run);
        while (percent_done(&run) < percent);
        if (percent <= 20)
            warm = take_stock();
        assert_eventually(!has_grown(warm));
        assert_at_most(count_threads(), MOST_THREADS);
        report(&run);
    }
}

/* As on Linux 5.10, or in a sandbox. */
static void live_on_a_poor_kernel(void *arg) {
    enum { EPOLL_PWAIT2 = 441, INSTALL_GUARD = 102 };
    struct run *run = arg;
    struct dice dice = {run->seed * 3};
    if (one_in(&dice, 2))
        fake_syscall(SYS_membarrier, ENOSYS);
    if (one_in(&dice, 2))
        fake_syscall(EPOLL_PWAIT2, one_in(&dice, 2) ? ENOSYS : EPERM);
    if (one_in(&dice, 2))
        fake_syscall_if(SYS_madvise, 2, INSTALL_GUARD, EINVAL);
    if (one_in(&dice, 2))
        fake_syscall(SYS_preadv2, ENOSYS);
    if (one_in(&dice, 2))
        fake_syscall(SYS_sched_setattr, EPERM);
    if (one_in(&dice, 2))
        fake_syscall(SYS_openat, ENOENT); /* no /proc */
    if (one_in(&dice, 4))
        set_limit(RLIMIT_SIGPENDING, 0);
    live_once(run);
    _exit(0); /* a leak checker would need /proc */
}

TEST(a_poor_kernel_changes_no_result) {
    struct run run = begin_run();
    do {
        assert_exited(run_in_child(live_on_a_poor_kernel, &run), 0);
        run.seed += LONGEST_LIFE;
    } while (percent_done(&run) < 100);
}
