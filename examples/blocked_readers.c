/* One P, some goroutines that hog their thread, and one that wants to compute.
 *
 * Under a scheduler that cannot take a P back, the first hog would stop the program for good. Here
 * the computation goes on while the readers sit in read(2), announced or not, and gets its share
 * beside an endless loop.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <treadle.h>

enum { MAX_HOGS = 4 };

typedef struct {
    const char *title;
    void (*hog)(void *);
    void (*announce)(void);
    int hogs;
} experiment;

typedef struct {
    const experiment *plan;
    int pipe[2];
    atomic_int started;
    atomic_int tids[MAX_HOGS];
    atomic_int returned;
    atomic_bool stop;
    treadle_waitgroup running;
} trial;

static void check(int result, const char *what) {
    if (result < 0) {
        fprintf(stderr, "%s: %s\n", what, strerror(-result));
        exit(EXIT_FAILURE);
    }
}

static void read_from_pipe(void *arg) {
    trial *run = arg;
    if (run->plan->announce)
        run->plan->announce();
    run->tids[run->started++] = gettid();
    char byte = 0;
    ssize_t got = read(run->pipe[0], &byte, 1); /* An ordinary read of a blocking pipe. */
    if (run->plan->announce)
        treadle_syscall_exit();
    check(got < 0 ? -errno : 0, "read");
    run->returned++;
    treadle_waitgroup_done(&run->running);
}

static void loop_without_calls(void *arg) {
    trial *run = arg;
    run->started++;
    while (!run->stop) {
    }
    run->returned++;
    treadle_waitgroup_done(&run->running);
}

/* Asks the kernel, so that "blocked" is not just our word for it. */
static bool is_asleep_in_kernel(int tid) {
    char text[256];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    FILE *stat = fopen(text, "re");
    if (!stat)
        return false;
    bool asleep = fgets(text, sizeof text, stat) && strstr(text, ") S ");
    fclose(stat);
    return asleep;
}

static int count_blocked(const trial *run) {
    int blocked = 0;
    for (int i = 0; i < run->plan->hogs; i++)
        blocked += is_asleep_in_kernel(run->tids[i]);
    return blocked;
}

static long count_primes_for(int64_t ns) {
    long primes = 0;
    for (int64_t end = treadle_now() + ns; treadle_now() < end;) {
        for (volatile int n = 2; n < 2000; n++) {
            int divisor = 2;
            while (divisor * divisor <= n && n % divisor != 0)
                divisor++;
            primes += divisor * divisor > n;
        }
    }
    return primes;
}

static void conduct(const experiment *plan) {
    trial run = {.plan = plan};
    check(pipe(run.pipe) < 0 ? -errno : 0, "pipe");
    treadle_waitgroup_add(&run.running, plan->hogs);
    for (int i = 0; i < plan->hogs; i++)
        check(treadle_go(plan->hog, &run), "treadle_go");

    int readers = plan->hog == read_from_pipe ? plan->hogs : 0;
    treadle_deadline give_up = treadle_after(10 * TREADLE_SEC);
    while (run.started < plan->hogs || count_blocked(&run) < readers) {
        check(treadle_now() > give_up.ns ? -ETIMEDOUT : 0, "waiting to see the hogs in /proc");
        treadle_sleep(TREADLE_MS);
    }
    long primes = count_primes_for(100 * TREADLE_MS);
    printf("%-44s %7d %12ld", plan->title, count_blocked(&run), primes);

    run.stop = true;
    close(run.pipe[1]);
    treadle_waitgroup_wait(&run.running, TREADLE_FOREVER);
    close(run.pipe[0]);
    printf(" %7d\n", run.returned);
}

static int conduct_all(void *unused) {
    (void)unused;
    static const experiment plans[] = {
        {"nothing else", NULL, NULL, 0},
        {"1 reader, unannounced", read_from_pipe, NULL, 1},
        {"4 readers, unannounced", read_from_pipe, NULL, 4},
        {"1 reader, after treadle_syscall_enter()", read_from_pipe, treadle_syscall_enter, 1},
        {"4 readers, after treadle_syscall_enter()", read_from_pipe, treadle_syscall_enter, 4},
        {"4 readers, after treadle_blocking_enter()", read_from_pipe, treadle_blocking_enter, 4},
        {"1 endless loop", loop_without_calls, NULL, 1},
    };
    printf("On %d P, a goroutine counts primes for 100 ms.\n\n", treadle_procs());
    printf("%-44s %7s %12s %7s\n", "Beside it", "Blocked", "Primes", "Resumed");
    for (size_t i = 0; i < sizeof plans / sizeof plans[0]; i++)
        conduct(&plans[i]);
    return 0;
}

int main(void) {
    setenv("TREADLE_PROCS", "1", 1);
    check(treadle_run(conduct_all, NULL), "treadle_run");
    return EXIT_SUCCESS;
}
