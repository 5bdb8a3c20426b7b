#include "support/child.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/assertions.h"

/* Output stays on a list, so that neither tests nor leak checkers have to think about it. */
typedef struct output {
    struct output *next;
    char text[];
} output;

static output *outputs;

static char *read_and_close(int fd) {
    off_t size = lseek(fd, 0, SEEK_END);
    assert_true(size >= 0);
    output *captured = calloc(1, sizeof *captured + (size_t)size + 1);
    assert_non_null(captured);
    assert_result(pread(fd, captured->text, (size_t)size, 0), size);
    assert_ok(close(fd));
    captured->next = outputs;
    outputs = captured;
    return captured->text;
}

child_result run_in_child(void (*fn)(void *), void *arg) {
    int out = memfd_create("stdout", MFD_CLOEXEC);
    int err = memfd_create("stderr", MFD_CLOEXEC);
    assert_true(out >= 0 && err >= 0);
    assert_ok(fflush(NULL));

    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        assert_ok(prctl(PR_SET_PDEATHSIG, SIGKILL));
        struct rlimit core;
        assert_ok(getrlimit(RLIMIT_CORE, &core));
        core.rlim_cur = 0;
        assert_ok(setrlimit(RLIMIT_CORE, &core));
        assert_result(dup2(out, STDOUT_FILENO), STDOUT_FILENO);
        assert_result(dup2(err, STDERR_FILENO), STDERR_FILENO);
        fn(arg);
        exit(0);
    }

    int status = 0;
    while (waitpid(pid, &status, 0) != pid)
        assert_result(errno, EINTR);
    child_result child = {
        .exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .out = read_and_close(out),
        .err = read_and_close(err),
    };
    if (child.exit_status == SKIPPED_STATUS)
        skip_test(child.err);
    return child;
}

typedef struct {
    void (*fn)(void *);
    void *arg;
} call;

static int make_call(void *arg) {
    const call *pending = arg;
    pending->fn(pending->arg);
    return 0;
}

static void make_call_as_goroutine(void *arg) {
    assert_ok(treadle_run(make_call, arg));
}

child_result go_in_child(void (*fn)(void *), void *arg) {
    return run_in_child(make_call_as_goroutine, &(call){fn, arg});
}

void assert_ended_at(const char *file, int line, child_result child, int exit_status, int signal,
                     const char *message) {
    if (child.exit_status != exit_status || child.signal != signal)
        fail_test_at(file, line, "the child ended with status %d and signal %d, not %d and %d:\n%s",
                     child.exit_status, child.signal, exit_status, signal, child.err);
    assert_contains_at(file, line, child.err, message);
}
