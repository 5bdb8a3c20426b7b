#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stress/scenes.h"

static void dump(struct dice *dice) {
    (void)dice;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    assert_non_null(stream);
    assert_ok(treadle_dump(stream));
    assert_ok(fclose(stream));
    if (treadle_id() != 0)
        assert_contains(text, "running");
    free(text);
}

static void read_statistics(struct dice *dice) {
    (void)dice;
    treadle_stats stats;
    assert_ok(treadle_get_stats(&stats));
    assert_result(stats.running + stats.runnable + stats.waiting + stats.blocked + stats.preempted,
                  stats.goroutines);
    assert_at_most(stats.procs, 64);
}

static int dump_as_goroutine(void *unused) {
    (void)unused;
    dump(NULL);
    return 0;
}

void warm_up_inspecting(void) {
    assert_ok(treadle_run(dump_as_goroutine, NULL));
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

/* Another scene may be tracing, or the file may be out of reach, as on a poor kernel. */
static void trace(struct dice *dice) {
    char path[64];
    int file = memfd_create("trace", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    int result = treadle_trace_start(path);
    assert_ok(close(file));
    if (result == -EBUSY || result == -ENOENT)
        return;
    assert_ok(result);
    assert_ok(treadle_sleep(roll_size(dice, 5000) * TREADLE_US));
    assert_ok(treadle_trace_stop());
}

void play_inspecting(struct dice *dice) {
    static void (*const looks[])(struct dice *) = {dump, read_statistics, trace};
    for (int left = roll_size(dice, 6); left > 0; left--) {
        looks[roll(dice, COUNT_OF(looks))](dice);
        assert_ok(treadle_sleep(roll_size(dice, 2000) * TREADLE_US));
    }
}
