/* 200 goroutines call a library that has never heard of Treadle, all on one P, while a ticker
 * keeps time. Nothing is announced or wrapped: the runtime sees that a goroutine has blocked, and
 * gives its P to another thread.
 */
#include "jobs.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treadle.h>

enum { JOBS = 200 };

static const char usage[] =
    "usage: blocking_libraries libpq CONNINFO 'SELECT $1::int FROM pg_sleep(1)'\n"
    "       blocking_libraries libpq-wait-fd CONNINFO 'SELECT $1::int FROM pg_sleep(1)'\n"
    "       blocking_libraries sqlite FILE 'INSERT INTO t VALUES ($1) RETURNING $1'\n"
    "       blocking_libraries curl http://127.0.0.1:8080 '/?n='\n"
    "Each job puts in its number, from 1 to 200. The answers are added up.\n";

static const struct {
    const char *name;
    bool (*ask)(job *);
} libraries[] = {
    {"libpq", ask_postgres},
    {"libpq-wait-fd", ask_postgres_without_blocking},
    {"sqlite", ask_sqlite},
    {"curl", ask_curl},
};

static bool (*ask)(job *);
static atomic_int in_progress;
static job jobs[JOBS];

static int do_job(void *arg) {
    in_progress++;
    bool answered = ask(arg);
    in_progress--;
    return answered ? 0 : -EIO;
}

static long count_threads(void) {
    static const char label[] = "Threads:";
    long threads = 0;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, label, strlen(label)) == 0) {
            threads = strtol(line + strlen(label), NULL, 10);
        }
    }
    if (status) {
        fclose(status);
    }
    return threads;
}

static void keep_time(treadle_timer *ticker, treadle_chan *finished) {
    int64_t due = 0;
    treadle_case tick_or_end[] = {{.chan = treadle_timer_chan(ticker), .elem = &due},
                                  {.chan = finished}};
    while (treadle_select(tick_or_end, 2, TREADLE_FOREVER) == 0) {
        double late = (double)(treadle_now() - due) / TREADLE_MS;
        printf("tick: %d jobs in progress, %ld threads, %.2f ms late\n", in_progress,
               count_threads(), late);
        fflush(stdout);
    }
}

static int do_jobs(void *unused) {
    (void)unused;
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    if (!group) {
        return -ENOMEM;
    }
    int started = 0;
    for (int i = 0; i < JOBS && started == 0; i++) {
        started = treadle_group_go(group, do_job, &jobs[i]);
    }
    treadle_timer *ticker = treadle_ticker_new(100 * TREADLE_MS);
    treadle_chan *finished = treadle_group_finished(group);
    if (ticker && finished) {
        keep_time(ticker, finished);
    }
    treadle_timer_free(ticker);
    treadle_chan_release(finished);
    int result = treadle_group_join(group);
    return started < 0 ? started : result;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 4 && i < sizeof libraries / sizeof libraries[0]; i++) {
        if (strcasecmp(argv[1], libraries[i].name) == 0) {
            ask = libraries[i].ask;
        }
    }
    if (!ask) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    for (int i = 0; i < JOBS; i++) {
        jobs[i] = (job){.place = argv[2], .request = argv[3]};
        snprintf(jobs[i].number, sizeof jobs[i].number, "%d", i + 1);
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    setenv("TREADLE_PROCS", "1", 1);
    int result = treadle_run(do_jobs, NULL);
    if (result < 0) {
        fprintf(stderr, "not every job was done: %s\n", strerror(-result));
        return EXIT_FAILURE;
    }
    unsigned long long sum = 0;
    for (int i = 0; i < JOBS; i++) {
        sum += (unsigned long long)jobs[i].answer;
    }
    printf("%d jobs on %d P: the answers add up to %lld\n", JOBS, treadle_procs(), (long long)sum);
    return EXIT_SUCCESS;
}
