#include "os/process.h"

#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/call.h"
#include "os/keep_errno.h"
#include "os/signal.h"

enum { WAIT_FOR_PIDFD = 3 }; /* P_PIDFD, which glibc names only since 2.36 */

static int add_actions(posix_spawn_file_actions_t *actions, const char *directory,
                       const int streams[3]) {
    int error = directory ? posix_spawn_file_actions_addchdir_np(actions, directory) : 0;
    for (int target = 0; target < 3 && !error; target++) {
        if (streams[target] >= 0) {
            error = posix_spawn_file_actions_adddup2(actions, streams[target], target);
        }
    }
    return error;
}

pid_t treadle__os_spawn(const treadle_command *command, const int streams[3]) {
    KEEP_ERRNO;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    int flags = POSIX_SPAWN_SETSIGMASK | (command->own_group ? POSIX_SPAWN_SETPGROUP : 0);
    posix_spawnattr_setflags(&attributes, (short)flags);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pid_t pid = 0;
    int error = add_actions(&actions, command->directory, streams);
    if (!error) {
        error = posix_spawnp(&pid, command->argv[0], &actions, &attributes,
                             (char *const *)command->argv,
                             command->env ? (char *const *)command->env : environ);
    }
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error ? -error : pid;
}

static void die_after(int64_t ns) {
    treadle__os_signal_reset(SIGALRM);
    struct timespec time = to_timespec(max_i64(ns, TREADLE_US));
    struct itimerval timer = {.it_value = {time.tv_sec, time.tv_nsec / TREADLE_US}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

int treadle__os_call_in_child(int (*fn)(void *), void *arg, int64_t time_limit,
                              treadle_exit_status *how) {
    long child = OS_CALL(fork());
    if (child == 0) {
        die_after(time_limit);
        _exit(fn(arg));
    }
    int status = 0;
    long result = child < 0 ? child : -EINTR;
    while (result == -EINTR) {
        result = OS_CALL(waitpid((pid_t)child, &status, 0));
    }
    *how = WIFEXITED(status) ? (treadle_exit_status){.code = WEXITSTATUS(status)}
                             : (treadle_exit_status){.code = -1, .signal = WTERMSIG(status)};
    return result < 0 ? (int)result : 0;
}

int treadle__os_process_open(pid_t pid) {
    int fd = (int)OS_CALL(syscall(SYS_pidfd_open, pid, 0));
    return fd == -EINVAL ? -ESRCH : fd; /* as some kernels say of one that is being reaped */
}

int treadle__os_process_peek(int pidfd, treadle_exit_status *how) {
    siginfo_t info = {0};
    int error = (int)OS_CALL(
        syscall(SYS_waitid, WAIT_FOR_PIDFD, pidfd, &info, WEXITED | WNOHANG | WNOWAIT, NULL));
    if (error || !info.si_pid) {
        return error ? error : -EAGAIN;
    }
    *how = info.si_code == CLD_EXITED ? (treadle_exit_status){.code = info.si_status}
                                      : (treadle_exit_status){.code = -1, .signal = info.si_status};
    return 0;
}

void treadle__os_process_reap(pid_t pid) {
    while (OS_CALL(syscall(SYS_wait4, pid, NULL, 0, NULL)) == -EINTR) {
    }
}

int treadle__os_process_signal(int pidfd, int signal) {
    return (int)OS_CALL(syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0));
}

int treadle__os_kill(pid_t pid_or_negated_group, int signal) {
    return (int)OS_CALL(kill(pid_or_negated_group, signal));
}
