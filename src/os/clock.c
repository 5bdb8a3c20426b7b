#include "os/clock.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static int64_t from_timespec(struct timespec time) {
    return time.tv_sec * TREADLE_SEC + time.tv_nsec;
}

int64_t treadle__os_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return from_timespec(now);
}

void treadle__os_sleep(int64_t ns) {
    struct timespec duration = to_timespec(ns);
    /* Not libc's wrapper, which is a point of pthread cancellation. */
    (void)OS_CALL(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &duration, NULL));
}

clockid_t treadle__os_own_cpu_clock(void) {
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

int64_t treadle__os_cpu_time(clockid_t clock) {
    struct timespec used;
    long error = OS_CALL(clock_gettime(clock, &used));
    return error ? error : from_timespec(used);
}

int treadle__os_cpu_timer_new(int signal, void *token) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal};
    event.sigev_value.sival_ptr = token;
    event.sigev_notify_thread_id = gettid();
    int timer = 0;
    long error = OS_CALL(syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer));
    return error ? (int)error : timer;
}

/* Relative on purpose: an absolute time already past would fire at once, inside a system call. */
void treadle__os_cpu_timer_arm(int timer, int64_t after, int64_t interval) {
    struct itimerspec times = {.it_value = to_timespec(after),
                               .it_interval = to_timespec(interval)};
    (void)OS_CALL(syscall(SYS_timer_settime, timer, 0, &times, NULL));
}

void treadle__os_cpu_timer_disarm(int timer) {
    treadle__os_cpu_timer_arm(timer, 0, 0);
}

void treadle__os_cpu_timer_free(int timer) {
    (void)OS_CALL(syscall(SYS_timer_delete, timer));
}
