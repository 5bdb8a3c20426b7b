#include "sched/threads.h"

#include <inttypes.h>

#include "os/clock.h"
#include "os/report.h"
#include "os/thread.h"
#include "sched/idle.h"
#include "sched/service.h"
#include "sched/settings.h"
#include "sched/worker.h"

enum { SERVICE_THREADS = 2 }; /* this one and sysmon */

static const int64_t FIRST_RETRY = TREADLE_MS;
static const int64_t LONGEST_RETRY = 100 * TREADLE_MS;

static struct service maker;

static bool is_work_waiting(void) {
    return load_relaxed(&treadle__sched.neglected_count) > 0;
}

static bool is_worker_wanted(void) {
    int coming = treadle__workers_starting();
    return coming + line_length(&treadle__sched.spares) <
           SPARE_THREADS + load_relaxed(&treadle__sched.neglected_count);
}

static bool is_at_cap(void) {
    return treadle__workers_alive() + SERVICE_THREADS >= treadle__settings.max_threads;
}

static void maker_main(void) {
    treadle__os_thread_prepare("treadle-maker");
    bool has_warned_of_cap = false;
    bool has_warned_of_error = false;
    int64_t retry = FIRST_RETRY;
    while (!runtime_is_ending()) {
        int error = 0;
        while (!error && !runtime_is_ending() && is_worker_wanted() && !is_at_cap()) {
            error = treadle__worker_start();
        }
        bool went_without = atomic_exchange(&treadle__sched.lacked_worker, false) &&
                            line_length(&treadle__sched.spares) == 0;
        bool is_stuck = (is_work_waiting() || went_without) && treadle__workers_starting() == 0;
        if (is_stuck && error && !has_warned_of_error) {
            has_warned_of_error = true;
            treadle__warn("cannot make a thread (%s); goroutines wait until one is free",
                          error == -ENOMEM ? "no memory" : "the system refuses more");
        } else if (is_stuck && is_at_cap() && !has_warned_of_cap) {
            has_warned_of_cap = true;
            treadle__warn("at the limit of %" PRId64 " threads (TREADLE_MAX_THREADS); goroutines "
                          "wait until one is free",
                          treadle__settings.max_threads);
        }
        bool retries = error && is_work_waiting();
        treadle__note_wait(&maker.note, retries ? treadle__os_now() + retry : NEVER);
        retry = retries ? min_i64(2 * retry, LONGEST_RETRY) : FIRST_RETRY;
    }
}

int treadle__threads_start(void) {
    treadle__workers_init();
    int error = treadle__worker_start();
    return error ? error : treadle__service_start(&maker, maker_main);
}

void treadle__threads_wanted(void) {
    treadle__note_post(&maker.note);
}

void treadle__threads_stop(void) {
    treadle__service_stop(&maker);
    treadle__wake_all_workers();
    treadle__workers_join();
}
