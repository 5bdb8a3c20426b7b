#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <treadle/explore.h>
#include <treadle/goroutine.h>

#include "os/keep_errno.h"
#include "os/process.h"
#include "os/report.h"
#include "sched/scheduler.h"
#include "sched/settings.h"

static const int64_t DEFAULT_SEEDS = 1000;
static const int64_t DEFAULT_TIME_LIMIT = 10 * TREADLE_SEC;
static const int64_t TIME_TO_END = 3600 * TREADLE_SEC;

struct trial {
    int (*fn)(void *);
    void *arg;
    int64_t seed;
};

/* Returns an exit status. */
static int run_trial(void *arg) {
    const struct trial *trial = arg;
    treadle__settings_force_seed(trial->seed);
    int result = treadle_run(trial->fn, trial->arg);
    if (result != 0) {
        treadle__tell("the function under test returned %d", result);
    }
    /* Even after a failure, so that a program can go on to explore something else. */
    bool has_ended = treadle_shutdown(treadle_after(TIME_TO_END)) == 0;
    if (!has_ended) {
        treadle__tell("the function under test left goroutines that do not end");
    }
    (void)fflush(NULL);
    return result != 0 || !has_ended;
}

static int64_t report(int64_t seed, treadle_exit_status how) {
    char cause[100] = "";
    if (how.signal == SIGALRM) {
        (void)snprintf(cause, sizeof cause, " (over the time limit)");
    } else if (how.signal) {
        (void)snprintf(cause, sizeof cause, " (%s)", strsignal(how.signal));
    } else if (how.code) {
        (void)snprintf(cause, sizeof cause, " (exit status %d)", how.code);
    }
    treadle__tell("seed %" PRId64 " failed%s; replay it with TREADLE_DEBUG=seed=%" PRId64, seed,
                  cause, seed);
    return seed;
}

int64_t treadle_explore(const treadle_explore_attr *attr, int (*fn)(void *), void *arg) {
    KEEP_ERRNO;
    if (!fn) {
        treadle__fatal("treadle_explore's function is NULL");
    }
    treadle_explore_attr given = attr ? *attr : (treadle_explore_attr){0};
    int64_t first = given.first_seed ? given.first_seed : 1;
    int64_t count = given.seeds ? given.seeds : DEFAULT_SEEDS;
    int64_t limit = given.time_limit ? given.time_limit : DEFAULT_TIME_LIMIT;
    if (first < 0 || count < 0 || limit < 0 || count - 1 > INT64_MAX - first) {
        return -EINVAL;
    }
    if (atomic_load(&treadle__sched.phase) != PHASE_OFF) {
        return -EBUSY;
    }

    struct trial trial = {fn, arg, treadle__settings_seed()};
    if (trial.seed != NO_SEED) {
        int status = run_trial(&trial);
        treadle__settings_force_seed(NO_SEED);
        return status ? max_i64(report(trial.seed, (treadle_exit_status){0}), 1) : 0;
    }
    for (int64_t i = 0; i < count; i++) {
        trial.seed = first + i;
        treadle_exit_status how;
        (void)fflush(NULL); /* or the child would print the same again */
        int error = treadle__os_call_in_child(run_trial, &trial, limit, &how);
        if (error || how.code != 0) {
            return error ? error : report(trial.seed, how);
        }
    }
    return 0;
}
