#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "connections.h"
#include "support/faults.h"

#define ARGV(...) ((const char *[]){__VA_ARGS__, NULL})
#define PIPE \
    { TREADLE_STDIO_PIPE, 0 }

static treadle_process start(treadle_command command) {
    treadle_process process;
    assert_ok(treadle_process_start(&process, &command));
    return process;
}

static void expect_ending(const treadle_process *process, int code, int signal) {
    treadle_exit_status how;
    assert_ok(treadle_process_wait(process, &how, TREADLE_FOREVER));
    assert_int_equal(how.code, code);
    assert_int_equal(how.signal, signal);
}

static void expect_no_children(void) {
    assert_result(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

static void expect_output(treadle_command command, const char *text) {
    command.out.kind = TREADLE_STDIO_PIPE;
    treadle_process process = start(command);
    expect_text(process.out, text);
    expect_end(process.out);
    expect_ending(&process, 0, 0);
    assert_ok(treadle_process_close(&process));
}

TEST(a_child_talks_through_pipes_and_tells_how_it_ended) {
    treadle_process process = start((treadle_command){
        ARGV("sh", "-c", "cat; echo trouble >&2; exit 3"), .in = PIPE, .out = PIPE, .err = PIPE});
    write_text(process.in, "hello");
    expect_text(process.out, "hello");
    assert_result(treadle_process_wait(&process, NULL, BRIEFLY), -ETIMEDOUT);
    assert_ok(treadle_close(process.in));
    expect_text(process.err, "trouble\n");
    expect_ending(&process, 3, 0);
    expect_ending(&process, 3, 0);
    assert_ok(treadle_process_kill(&process, SIGTERM));
    assert_ok(treadle_process_close(&process));
    expect_no_children();
    assert_result(treadle_process_close(&process), -EBADF);
    assert_result(treadle_process_kill(&process, SIGTERM), -EBADF);
    assert_result(treadle_process_wait(&process, NULL, PATIENTLY), -EBADF);
}

GO_TEST(a_command_sets_arguments_environment_folder_and_streams) {
    expect_output((treadle_command){.argv = ARGV("printf", "%s|", "a b", "$HOME;*")},
                  "a b|$HOME;*|");
    expect_output((treadle_command){ARGV("env"), .env = ARGV("ONLY=this")}, "ONLY=this\n");
    expect_output((treadle_command){ARGV("pwd"), .directory = "/"}, "/\n");
    expect_output((treadle_command){ARGV("cat"), .in.kind = TREADLE_STDIO_NULL}, "");
    expect_output(
        (treadle_command){ARGV("sh", "-c", "echo a; echo b >&2"), .err.kind = TREADLE_STDIO_OUT},
        "a\nb\n");
}

GO_TEST(one_childs_output_can_be_anothers_input) {
    treadle_process first = start((treadle_command){ARGV("echo", "abc"), .out = PIPE});
    expect_output((treadle_command){ARGV("tr", "a-z", "A-Z"),
                                    .in = {TREADLE_STDIO_FD, treadle_io_fd(first.out)}},
                  "ABC\n");
    assert_ok(treadle_process_close(&first));
}

/* The child must copy our descriptor 0 to its output before the null device replaces it. */
GO_TEST(standard_numbers_can_be_sources) {
    int saved = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    connection ends = connect_pipe();
    assert_result(dup2(treadle_io_fd(ends.writer), STDIN_FILENO), STDIN_FILENO);
    treadle_process process = start((treadle_command){
        ARGV("echo", "crossed"), .in.kind = TREADLE_STDIO_NULL, .out = {TREADLE_STDIO_FD, 0}});
    assert_result(dup2(saved, STDIN_FILENO), STDIN_FILENO);
    assert_ok(close(saved));
    expect_text(ends.reader, "crossed\n");
    assert_ok(treadle_process_close(&process));
    close_both(ends);
}

TEST(a_child_has_no_blocked_signal_and_none_of_our_descriptors) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    assert_ok(pthread_sigmask(SIG_BLOCK, &blocked, NULL));
    expect_output((treadle_command){.argv = ARGV("grep", "SigBlk", "/proc/self/status")},
                  "SigBlk:\t0000000000000000\n");

    connection connections[] = {connect_tcp(), connect_pipe()};
    for (int i = 0; i < 2; i++)
        assert_result(treadle_read(connections[i].reader, &(char){0}, 1, BRIEFLY), -ETIMEDOUT);
    treadle_process process = start((treadle_command){ARGV("cat"), .in = PIPE});
    for (int i = 0; i < 2; i++) {
        assert_ok(treadle_close(connections[i].writer));
        expect_end(connections[i].reader);
        close_both(connections[i]);
    }
    assert_ok(treadle_process_close(&process));
}

static int wait_for_ever(void *process) {
    return treadle_process_wait(process, NULL, TREADLE_FOREVER);
}

static void expect_termination(void *process) {
    expect_ending(process, -1, SIGTERM);
}

GO_TEST(a_wait_can_be_cancelled_and_a_child_killed) {
    treadle_process process = start((treadle_command){.argv = ARGV("sleep", "100")});
    run_and_cancel(wait_for_ever, &process);
    for (int i = 0; i < 3; i++)
        spawn(expect_termination, &process);
    let_others_wait();
    assert_result(treadle_process_kill(&process, 1000), -EINVAL);
    assert_ok(treadle_process_kill(&process, SIGTERM));
    join_all();
    assert_ok(treadle_process_close(&process));
}

static int close_process(void *process) {
    assert_ok(treadle_process_close(process));
    return treadle_cancelled();
}

GO_TEST(closing_kills_and_reaps_even_when_cancelled) {
    treadle_process process = start((treadle_command){ARGV("sleep", "100"), .out = PIPE});
    run_cancelled(close_process, &process);
    expect_no_children();
}

GO_TEST(a_group_is_killed_whole) {
    treadle_process process = start((treadle_command){
        ARGV("sh", "-c", "sleep 100 & echo started; wait"), .out = PIPE, .own_group = true});
    expect_text(process.out, "started\n");
    assert_ok(treadle_process_kill(&process, SIGKILL));
    expect_end(process.out); /* which the grandchild holds too */
    assert_ok(treadle_process_close(&process));
}

static void check_refused(treadle_command command, int error) {
    command.out.kind = TREADLE_STDIO_PIPE;
    treadle_process process;
    assert_result(treadle_process_start(&process, &command), error);
    assert_true(process.pid == 0 && process.out.id == 0);
    expect_no_children();
}

TEST(a_failed_start_names_its_cause_and_leaves_nothing) {
    check_refused((treadle_command){0}, -EINVAL);
    check_refused((treadle_command){.argv = ARGV("/no/such/program")}, -ENOENT);
    check_refused((treadle_command){.argv = ARGV("/")}, -EACCES);
    check_refused((treadle_command){ARGV("true"), .directory = "/no/such/folder"}, -ENOENT);
    check_refused((treadle_command){ARGV("true"), .in.kind = TREADLE_STDIO_OUT}, -EINVAL);
    check_refused((treadle_command){ARGV("true"), .err = {TREADLE_STDIO_FD, -1}}, -EBADF);
    fake_syscall(SYS_pidfd_open, EMFILE);
    check_refused((treadle_command){.argv = ARGV("sleep", "100")}, -EMFILE);
}

GO_TEST(a_child_that_the_program_reaps_is_reported) {
    treadle_process process = start((treadle_command){.argv = ARGV("true")});
    assert_result(waitpid(process.pid, NULL, 0), process.pid);
    assert_result(treadle_process_wait(&process, NULL, PATIENTLY), -ECHILD);
    assert_ok(treadle_process_kill(&process, SIGKILL));
    assert_ok(treadle_process_close(&process));
}

TEST(a_child_that_is_gone_before_it_is_watched_keeps_its_output) {
    assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    fake_syscall(SYS_pidfd_open, ESRCH);
    treadle_process process = start((treadle_command){ARGV("echo", "brief"), .out = PIPE});
    expect_text(process.out, "brief\n");
    assert_result(treadle_process_wait(&process, NULL, PATIENTLY), -ECHILD);
    assert_ok(treadle_process_kill(&process, SIGKILL));
    assert_ok(treadle_process_close(&process));
}

static void run_echo(void *unused) {
    (void)unused;
    expect_output((treadle_command){.argv = ARGV("echo", "mine")}, "mine\n");
}

GO_TEST(children_started_together_keep_to_their_own_pipes, .procs = 4) {
    spawn_many(40, run_echo);
    join_all();
    expect_no_children();
}
