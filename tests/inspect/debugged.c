/* For gdb and perf to look at. `debugged CROWD` parks that many goroutines and a few special ones,
 * and calls ready(). With a second argument it then aborts, computes, or prints a dump; or it first
 * starts hogs, which keep their threads. */
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <treadle.h>

#define NO_INLINE __attribute__((noinline))
#define KEEP_FRAME __asm__ volatile("" ::: "memory")

enum { HOGS = 8 };

static treadle_chan *orders;
static sem_t alarm_clock;
static atomic_bool is_dozing;
static atomic_bool is_spinning;
static atomic_bool is_over;

static NO_INLINE void await_order(void) {
    treadle_chan_recv(orders, NULL, TREADLE_FOREVER);
    KEEP_FRAME;
}

static void cook(void *unused) {
    (void)unused;
    volatile int table = 4711;
    await_order();
    (void)table;
}

static void guest(void *unused) {
    (void)unused;
    await_order();
    KEEP_FRAME;
}

static NO_INLINE void stir(void) {
    is_spinning = true;
    while (!is_over)
        treadle_now();
}

static void stirrer(void *unused) {
    (void)unused;
    stir();
    KEEP_FRAME;
}

static void hog(void *unused) {
    (void)unused;
    while (!is_over) {
    }
}

/* It must not poll: a call that uses the CPU is made to wait for a P. */
static void dozer(void *unused) {
    (void)unused;
    treadle_blocking_enter();
    is_dozing = true;
    while (sem_wait(&alarm_clock)) {
    }
    treadle_syscall_exit();
}

static int start_hogs(void) {
    int error = treadle_go(dozer, NULL);
    for (int i = 0; i < HOGS && !error; i++)
        error = treadle_go(hog, NULL);
    for (treadle_stats stats = {0}; !error && (stats.preempted < HOGS - 2 || !is_dozing);
         usleep(1000))
        treadle_get_stats(&stats);
    return error;
}

static NO_INLINE void ready(void) {
    KEEP_FRAME;
}

int main(int argc, char **argv) {
    size_t crowd = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    const char *then = argc > 2 ? argv[2] : "";
    orders = treadle_chan_new(0, 0);
    sem_init(&alarm_clock, 0, 0);
    int error = treadle_go_with(&(treadle_attr){.name = "cook"}, cook, NULL);
    for (size_t i = 0; i < crowd && !error; i++)
        error = treadle_go(guest, NULL);
    if (error || treadle_go(stirrer, NULL))
        return EXIT_FAILURE;
    for (treadle_stats stats = {0}; stats.waiting <= crowd || !is_spinning; usleep(1000))
        treadle_get_stats(&stats);
    if (strcmp(then, "hogs") == 0 && start_hogs())
        return EXIT_FAILURE;

    ready();
    if (strcmp(then, "abort") == 0)
        abort();
    if (strcmp(then, "compute") == 0)
        usleep(300 * 1000);
    if (strcmp(then, "dump") == 0)
        treadle_dump(stdout);
    is_over = true;
    sem_post(&alarm_clock);
    treadle_chan_close(orders);
    return -treadle_shutdown(TREADLE_FOREVER);
}
