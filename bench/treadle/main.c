/* treadle-bench WORKLOAD [SCALE]: runs one workload. With no arguments, lists them. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

static const workload *const topics[] = {
    scheduling_workloads,
    channel_workloads,
    lock_workloads,
    group_workloads,
    timer_workloads,
    time_workloads,
    stream_workloads,
    parallel_workloads,
    tracing_workloads,
    plain_thread_workloads,
    NULL,
};

typedef struct {
    workload_fn *run;
    int64_t count;
} job;

static int run_job(void *arg) {
    const job *chosen = arg;
    measure(chosen->run, chosen->count);
    return 0;
}

static int do_nothing(void *arg) {
    (void)arg;
    return 0;
}

static int64_t scaled(int64_t count, const char *text) {
    char *end = NULL;
    double scale = strtod(text, &end);
    if (*end != '\0' || !(scale > 0 && scale <= 1e6)) {
        die(text, "the scale must be a number above 0, up to a million");
    }
    int64_t rounded = (int64_t)((double)count * scale + 0.5);
    return rounded > 0 ? rounded : 1;
}

static int usage(void) {
    (void)fputs("usage: treadle-bench WORKLOAD [SCALE]\nworkloads:\n", stderr);
    for (const workload *const *topic = topics; *topic; topic++) {
        for (const workload *entry = *topic; entry->name; entry++) {
            (void)fprintf(stderr, "  %s\n", entry->name);
        }
    }
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        return usage();
    }
    for (const workload *const *topic = topics; *topic; topic++) {
        for (const workload *entry = *topic; entry->name; entry++) {
            if (strcmp(entry->name, argv[1]) != 0) {
                continue;
            }
            job chosen = {entry->run, scaled(entry->count, argc == 3 ? argv[2] : "1")};
            if (*topic != plain_thread_workloads) {
                return must(treadle_run(run_job, &chosen));
            }
            must(treadle_run(do_nothing, NULL)); /* Starting the runtime is not timed. */
            return run_job(&chosen);
        }
    }
    return usage();
}
