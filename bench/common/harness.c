#include "harness.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECOND (1000 * MILLISECOND)

static _Atomic uint64_t process_digest;

uint64_t churn(uint64_t value, int steps) {
    for (int i = 0; i < steps; i++) {
        value ^= value << 13;
        value ^= value >> 7;
        value ^= value << 17;
    }
    return value;
}

void digest_add(uint64_t value) {
    atomic_fetch_xor(&process_digest, value);
}

uint64_t digest(void) {
    return atomic_load(&process_digest);
}

int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

void block_for(int64_t ns) {
    struct timespec duration = {.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
    if (nanosleep(&duration, NULL) != 0) {
        die("nanosleep", strerror(errno));
    }
}

int64_t memory_of(pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", process);
    FILE *status = fopen(path, "re");
    if (!status) {
        die(path, strerror(errno));
    }
    int64_t kibibytes = 0;
    char line[256];
    while (fgets(line, sizeof line, status)) {
        if (strstr(line, "VmRSS:") || strstr(line, "VmPTE:")) {
            kibibytes += strtoll(strchr(line, ':') + 1, NULL, 10);
        }
    }
    (void)fclose(status);
    return kibibytes * 1024;
}

int64_t memory_in_use(void) {
    return memory_of(getpid());
}

void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (!memory) {
        die("calloc", strerror(errno));
    }
    return memory;
}

uint64_t count_marks(unsigned char *marks, int64_t count) {
    uint64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += marks[i];
    }
    free(marks);
    return total;
}

void die(const char *what, const char *why) {
    (void)fprintf(stderr, "%s: %s\n", what, why);
    _Exit(EXIT_FAILURE);
}

void report(const char *metric, double value) {
    printf("%s=%.3f\n", metric, value);
}

static int compare_durations(const void *left, const void *right) {
    int64_t difference = *(const int64_t *)left - *(const int64_t *)right;
    return (difference > 0) - (difference < 0);
}

int64_t percentile(int64_t *durations, int64_t count, int percent) {
    qsort(durations, (size_t)count, sizeof *durations, compare_durations);
    return durations[(count - 1) * percent / 100];
}

uint64_t time_sleeps(void (*sleep_for)(int64_t ns), int64_t ns, int64_t count) {
    int64_t *lateness = allocate(count, sizeof *lateness);
    uint64_t full_sleeps = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t start = monotonic_ns();
        sleep_for(ns);
        lateness[i] = monotonic_ns() - start - ns;
        full_sleeps += lateness[i] >= 0;
    }
    report("median_late_ns", (double)percentile(lateness, count, 50));
    report("p99_late_ns", (double)percentile(lateness, count, 99));
    free(lateness);
    return full_sleeps;
}

void measure(workload_fn *workload, int64_t count) {
    int64_t cpu_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    int64_t start = monotonic_ns();
    uint64_t result = workload(count);
    int64_t elapsed = monotonic_ns() - start;
    int64_t cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;

    printf("count=%" PRId64 "\nresult=%" PRIu64 "\n", count, result);
    report("ns", (double)elapsed / (double)count);
    report("cpu_ns", (double)cpu / (double)count);
}

void measure_peer(const peer_workload *workloads, int argc, char **argv) {
    int64_t count = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    if (count < 1) {
        die("usage", "program WORKLOAD COUNT");
    }
    for (; workloads->name; workloads++) {
        if (strcmp(workloads->name, argv[1]) == 0) {
            measure(workloads->run, count);
            return;
        }
    }
    die(argv[1], "no such workload");
}

int peer_procs(void) {
    const char *setting = getenv("BENCH_PROCS");
    long procs = setting ? strtol(setting, NULL, 10) : 0;
    if (procs < 1) {
        die("BENCH_PROCS", "must be set to a number of CPUs");
    }
    return (int)procs;
}
