/* `traced STEP...` takes each step in turn, for trace_test.py. It exits with 1 if one goes wrong.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <treadle.h>

static treadle_waitgroup running;
static atomic_bool is_over;
static char *program;

static void check(bool is_fine) {
    if (!is_fine)
        _exit(EXIT_FAILURE);
}

static treadle_stats stats_now(void) {
    treadle_stats stats;
    check(treadle_get_stats(&stats) == 0);
    return stats;
}

static void start(const char *name, void (*fn)(void *), void *arg) {
    treadle_waitgroup_add(&running, 1);
    check(treadle_go_with(&(treadle_attr){.name = name}, fn, arg) == 0);
}

static void finish(void *unused) {
    (void)unused;
    treadle_waitgroup_done(&running);
}

static void join(void) {
    check(treadle_waitgroup_wait(&running, TREADLE_FOREVER) == 0);
}

static void ping(void *chan) {
    for (int i = 0; i < 100; i++)
        check(treadle_chan_send(chan, NULL, TREADLE_FOREVER) == 0);
    finish(NULL);
}

static void pong(void *chan) {
    for (int i = 0; i < 100; i++)
        check(treadle_chan_recv(chan, NULL, TREADLE_FOREVER) == 0);
    finish(NULL);
}

static void rally(void) {
    treadle_chan *chan = treadle_chan_new(0, 0);
    start("ping", ping, chan);
    start("pong", pong, chan);
    join();
    treadle_chan_release(chan);
}

static atomic_int spinners;

static void spin(void *unused) {
    spinners++;
    while (!is_over) {
    }
    finish(unused);
}

static void block(void *unused) {
    while (!is_over) {
        treadle_blocking_enter();
        usleep(1000);
        treadle_syscall_exit();
    }
    finish(unused);
}

static void block_to_the_end(void *unused) {
    treadle_blocking_enter();
    usleep(1000);
    finish(unused);
}

static atomic_int children;

static void be_a_child(void *unused) {
    children--;
    finish(unused);
}

static void breed(void *unused) {
    do {
        children = 20;
        for (int i = 0; i < 20; i++)
            start("child", be_a_child, NULL);
        for (int64_t end = treadle_now() + TREADLE_MS; treadle_now() < end;) {
        }
        do /* Only a P with nothing left to do steals. */
            treadle_sleep(TREADLE_MS);
        while (children > 0);
    } while (stats_now().steals == 0);
    finish(unused);
}

static void keep_yielding(void *unused) {
    while (!is_over)
        treadle_yield();
    finish(unused);
}

static void load(void) {
    start("blocker", block, NULL);
    start("quitter", block_to_the_end, NULL);
    start("breeder", breed, NULL);
    while (stats_now().steals == 0 || stats_now().handoffs == 0)
        usleep(1000);
    for (int i = 0; i < 3; i++)
        start("spinner", spin, NULL);
    while (spinners < 3 || stats_now().preempted == 0)
        usleep(1000);
}

static void calm(void) {
    is_over = true;
    join();
}

static void flood(void) {
    for (int i = 0; i < 4; i++)
        start("yielder", keep_yielding, NULL);
    while (stats_now().dropped_events == 0)
        usleep(1000);
    calm();
    fputs("flooded\n", stderr);
}

static void shut_down(void) {
    check(treadle_shutdown(TREADLE_FOREVER) == 0);
}

static void stop(void) {
    printf("%d\n", treadle_trace_stop());
}

static void exit_now(void *unused) {
    (void)unused;
    exit(EXIT_SUCCESS);
}

static void exit_as_goroutine(void) {
    start("leaver", exit_now, NULL);
    join();
}

static void stick(void) {
    treadle_waitgroup_add(&running, 1);
    join();
}

#if UNDER_ASAN
/* In a child of fork the leak check can wait for good, for a lock that a parent's thread held. */
static bool is_child;

int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    return is_child;
}
#endif

static void have_children(void) {
    for (int execs = 0; execs < 2; execs++) {
        pid_t pid = fork();
#if UNDER_ASAN
        is_child = pid == 0;
#endif
        if (pid == 0 && execs)
            check(execl(program, program, "rally", (char *)NULL) == 0);
        if (pid == 0)
            exit(EXIT_SUCCESS);
        int status = 0;
        check(waitpid(pid, &status, 0) == pid && status == 0);
    }
}

static void report(void *waitgroup) {
    treadle_waitgroup_done(waitgroup);
}

static void run_one_named(const char *name) {
    treadle_waitgroup one = {0};
    treadle_waitgroup_add(&one, 1);
    check(treadle_go_with(&(treadle_attr){.name = name}, report, &one) == 0);
    check(treadle_waitgroup_wait(&one, TREADLE_FOREVER) == 0);
}

static void rally_at_exit(void) {
    check(atexit(rally) == 0);
}

static void take(const char *step) {
    static const struct {
        const char *name;
        void (*fn)(void);
    } steps[] = {{"rally", rally},
                 {"load", load},
                 {"calm", calm},
                 {"flood", flood},
                 {"shutdown", shut_down},
                 {"stop", stop},
                 {"exit", exit_as_goroutine},
                 {"atexit", rally_at_exit},
                 {"stick", stick},
                 {"children", have_children}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strcmp(step, steps[i].name) == 0) {
            steps[i].fn();
            return;
        }
    }
    if (strncmp(step, "start=", strlen("start=")) == 0) {
        printf("%d\n", treadle_trace_start(step + strlen("start=")));
        return;
    }
    check(strncmp(step, "name=", strlen("name=")) == 0);
    run_one_named(step + strlen("name="));
}

int main(int argc, char **argv) {
    program = argv[0];
    for (int i = 1; i < argc; i++)
        take(argv[i]);
    return EXIT_SUCCESS;
}
