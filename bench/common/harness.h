/* What the C and C++ benchmark programs share: the work that they do, and how they report it.
 *
 * A program runs one workload and prints "name=value" lines. The Go and Rust programs have the same
 * functions, and bench/runner/checks.py predicts their results.
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)

/* Does `count` operations, and returns a result that depends on each of them. */
typedef uint64_t workload_fn(int64_t count);

/* The operations from `first` up to, but not including, `end`, as given to worker `index`. */
typedef struct {
    int64_t index;
    int64_t first;
    int64_t end;
} span;

/* Cuts the operations from `first` to `end` into even parts, and returns one. */
static inline span part_of(int64_t first, int64_t end, int64_t parts, int64_t index) {
    int64_t size = end - first;
    span part = {index, first + size * index / parts, first + size * (index + 1) / parts};
    return part;
}

/* The input of operation `index`. */
static inline uint64_t seed(int64_t index) {
    return (uint64_t)(index + 1) * UINT64_C(0x9E3779B97F4A7C15);
}

/* Computes for six dependent instructions a step, which no compiler can shorten. */
uint64_t churn(uint64_t value, int steps);

/* Folds a value into the process's digest by exclusive or, from any thread. */
void digest_add(uint64_t value);
uint64_t digest(void);

int64_t read_clock(clockid_t clock);
int64_t monotonic_ns(void);

/* Sleeps in the kernel, and tells no scheduler. */
void block_for(int64_t ns);

/* Resident memory and page tables, in bytes. */
int64_t memory_of(pid_t process);
int64_t memory_in_use(void);

/* Zeroed memory. Ends the process if there is none. */
void *allocate(int64_t count, size_t size);

/* Adds up an array of bytes, and frees it. */
uint64_t count_marks(unsigned char *marks, int64_t count);

__attribute__((noreturn)) void die(const char *what, const char *why);

void report(const char *metric, double value);

/* Sorts the durations, and picks one. */
int64_t percentile(int64_t *durations, int64_t count, int percent);

/* Sleeps `count` times, reports how late it woke, and returns how many sleeps were not short. */
uint64_t time_sleeps(void (*sleep_for)(int64_t ns), int64_t ns, int64_t count);

/* Runs a workload, and reports its result and the wall and CPU time of an operation. */
void measure(workload_fn *workload, int64_t count);

/* A peer's table of workloads ends with a zeroed entry. */
typedef struct {
    const char *name;
    workload_fn *run;
} peer_workload;

/* Measures the workload named by the command line "program WORKLOAD COUNT". */
void measure_peer(const peer_workload *workloads, int argc, char **argv);

/* The number of Ps that the runner asks a peer to use. */
int peer_procs(void);

#ifdef __cplusplus
}
#endif

#endif
