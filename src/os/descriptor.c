/* Calls that libc makes points of pthread cancellation are made bare. */
#include "os/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"
#include "os/keep_errno.h"
#include "os/sanitizer.h"

/* From the kernel's headers, which not every libc's toolchain has. */
enum { TRANSFER_NO_WAIT = 8, KERNEL_SIGSET_SIZE = 8 };

static const long AT_FILE_POSITION = -1;

int treadle__os_open(const char *path, int flags, mode_t mode) {
    int fd;
    do {
        fd = (int)OS_CALL(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode));
    } while (fd == -EINTR);
    return fd;
}

int treadle__os_pipe(int fds[2]) {
    return (int)OS_CALL(pipe2(fds, O_CLOEXEC));
}

int treadle__os_duplicate(int fd, int above) {
    int lowest = (above > STDERR_FILENO ? above : STDERR_FILENO) + 1;
    int duplicate = (int)OS_CALL(fcntl(fd, F_DUPFD_CLOEXEC, lowest));
    return duplicate == -EINVAL ? -EMFILE : duplicate; /* `lowest` is past the limit */
}

int treadle__os_close_and_report(int fd) {
    int error = (int)(UNDER_TSAN ? treadle__race_close(fd) : OS_CALL(syscall(SYS_close, fd)));
    return error == -EINTR ? 0 : error; /* Linux has closed it all the same */
}

int treadle__os_status(int fd, struct stat *status) {
    return (int)OS_CALL(fstat(fd, status));
}

int treadle__os_path_status(const char *path, struct stat *status) {
    return (int)OS_CALL(lstat(path, status));
}

int treadle__os_unlink(const char *path) {
    return (int)OS_CALL(unlink(path));
}

int treadle__os_file_flags(int fd) {
    return (int)OS_CALL(fcntl(fd, F_GETFL));
}

int treadle__os_make_nonblocking(int fd) {
    int on = 1;
    return (int)OS_CALL(ioctl(fd, FIONBIO, &on));
}

bool treadle__os_is_terminal(int fd) {
    KEEP_ERRNO;
    return isatty(fd);
}

int treadle__os_reopen_terminal(int fd, const struct stat *status) {
    /* /dev/ptmx and /dev/tty stand for another device, and might give a different one next time. */
    unsigned device = 0;
    if (OS_CALL(syscall(SYS_ioctl, fd, TIOCGDEV, &device)) < 0 || device != status->st_rdev) {
        return -ENOTTY;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return treadle__os_open(path, (treadle__os_file_flags(fd) & O_ACCMODE) | O_NONBLOCK, 0);
}

int treadle__os_poll(int fd, int events) {
    struct pollfd entry = {.fd = fd, .events = (short)events};
    long count;
    do {
        struct timespec no_time = {0};
        count = OS_CALL(syscall(SYS_ppoll, &entry, 1, &no_time, NULL, 0));
    } while (count == -EINTR);
    return count < 0 ? (int)count : (unsigned short)entry.revents;
}

ssize_t treadle__os_read(int fd, void *buffer, size_t size, bool no_wait) {
    if (!no_wait) {
        return OS_CALL(syscall(SYS_read, fd, buffer, size));
    }
    struct iovec part = {buffer, size};
    long result =
        OS_CALL(syscall(SYS_preadv2, fd, &part, 1, AT_FILE_POSITION, 0L, TRANSFER_NO_WAIT));
    return result == -ENOSYS ? -EOPNOTSUPP : result;
}

ssize_t treadle__os_write(int fd, const struct iovec *parts, size_t count, bool no_wait) {
    if (!no_wait) {
        return OS_CALL(syscall(SYS_writev, fd, parts, count));
    }
    long result =
        OS_CALL(syscall(SYS_pwritev2, fd, parts, count, AT_FILE_POSITION, 0L, TRANSFER_NO_WAIT));
    return result == -ENOSYS ? -EOPNOTSUPP : result;
}

static bool is_pending(int signal) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

ssize_t treadle__os_write_quietly(int fd, const struct iovec *parts, size_t count, size_t size,
                                  bool no_wait) {
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    bool was_blocked = sigismember(&before, SIGPIPE);
    bool program_has_one = was_blocked && is_pending(SIGPIPE);

    ssize_t result = treadle__os_write(fd, parts, count, no_wait);

    /* If the reader leaves midway, the kernel raises the signal but reports a short write. */
    bool may_be_raised = result == -EPIPE || (result >= 0 && (size_t)result < size);
    if (may_be_raised && !program_has_one) {
        struct timespec no_time = {0};
        (void)OS_CALL(
            syscall(SYS_rt_sigtimedwait, &broken_pipe, NULL, &no_time, KERNEL_SIGSET_SIZE));
    }
    if (!was_blocked) {
        pthread_sigmask(SIG_UNBLOCK, &broken_pipe, NULL);
    }
    return result;
}
