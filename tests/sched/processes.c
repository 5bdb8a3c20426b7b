/* Starting other programs from a busy runtime, and forking without starting one. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static void check_exit(int status, int expected) {
    assert_true(WIFEXITED(status));
    assert_result(WEXITSTATUS(status), expected);
}

static int wait_for(pid_t pid) {
    int status = 0;
    assert_result(waitpid(pid, &status, 0), pid);
    return status;
}

static void read_output(const char *command, char *text, size_t size) {
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): it is what is tested.
    assert_non_null(output);
    text[fread(text, 1, size - 1, output)] = '\0';
    check_exit(pclose(output), 0);
}

static void start_programs(void *unused) {
    (void)unused;
    char *argv[] = {(char[]){"sh"}, (char[]){"-c"}, (char[]){"exit 3"}, NULL};
    burn_cpu(5 * TREADLE_MS);
    pid_t pid = fork();
    if (pid == 0) {
        burn_cpu(10 * TREADLE_MS); /* The child must not be preempted: it has no scheduler. */
        execv("/bin/sh", argv);
        _exit(127);
    }
    check_exit(wait_for(pid), 3);

    assert_ok(posix_spawn(&pid, "/bin/sh", NULL, NULL, argv, environ));
    check_exit(wait_for(pid), 3);
    check_exit(system("exit 4"), 4); // NOLINT(cert-env33-c): it is what is tested.
    char text[16];
    read_output("echo hello", text, sizeof text);
    assert_string_equal(text, "hello\n");
}

GO_TEST(fork_exec_spawn_system_and_popen_work_under_load, .procs = 2, .debug = SHORT_SLICES) {
    spawn(spin, NULL);
    spawn(keep_yielding, NULL);
    for (int round = 0; round < 4; round++)
        start_programs(NULL);
    stop_and_join_all();
}

static int describe_a_child(void *text) {
    assert_ok(treadle_sleep(TREADLE_MS));
    read_output("ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status", text, 512);
    return 0;
}

TEST(a_new_program_inherits_no_descriptor_or_blocked_signal) {
    char without_runtime[512];
    char with_runtime[512];
    describe_a_child(without_runtime);
    assert_ok(treadle_run(describe_a_child, with_runtime));
    assert_string_equal(with_runtime, without_runtime);
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void start_a_goroutine(void *unused) {
    spawn(do_nothing, unused);
    join_all();
}

static void sleep_briefly(void *unused) {
    (void)unused;
    treadle_sleep(TREADLE_MS);
}

static void check_child_is_refused(void (*fn)(void *)) {
    child_result child = run_in_child(fn, NULL);
    assert_killed(child, SIGABRT);
    assert_contains(child.err, "treadle: fatal:");
    assert_contains(child.err, "fork");
}

TEST(the_child_of_a_thread_cannot_use_the_runtime) {
    start_a_goroutine(NULL);
    check_child_is_refused(start_a_goroutine);
    start_a_goroutine(NULL);
}

GO_TEST(the_child_of_a_goroutine_cannot_use_the_runtime) {
    check_child_is_refused(start_a_goroutine);
    check_child_is_refused(sleep_briefly);
    start_a_goroutine(NULL);
}

static void *start_the_runtime(void *unused) {
    assert_at_least(treadle_procs(), 1);
    return unused;
}

TEST(the_child_of_a_runtime_that_is_starting_cannot_use_it) {
    char folder[] = "/tmp/treadle-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_ok(chdir(folder) | mkfifo("trace", 0600) | setenv("TREADLE_TRACE", "trace", 1));
    int threads_before = count_threads();
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, start_the_runtime, NULL));
    assert_eventually(count_threads() > threads_before + 2); /* It now awaits a reader. */
    check_child_is_refused(start_a_goroutine);

    int reader = open("trace", O_RDONLY);
    assert_ok(pthread_join(thread, NULL) | treadle_shutdown(TREADLE_FOREVER));
    assert_ok(close(reader) | unlink("trace") | chdir("/") | rmdir(folder));
}

TEST(a_child_may_start_a_runtime_after_a_shutdown) {
    start_a_goroutine(NULL);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_exited(run_in_child(start_a_goroutine, NULL), 0);
}

static void close_everything(void *unused) {
    (void)unused;
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    _exit(0); /* A leak check would miss what the parent's other threads hold. */
}

GO_TEST(a_child_that_closes_descriptors_leaves_the_poller_intact) {
    assert_ok(treadle_sleep(TREADLE_MS));
    assert_exited(run_in_child(close_everything, NULL), 0);
    assert_ok(treadle_sleep(TREADLE_MS));
}
