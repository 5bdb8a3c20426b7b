#include "os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"
#include "os/sanitizer.h"

/* libc's open, read and close are points of pthread cancellation; the bare calls are not. */
static int open_to_read(const char *path) {
    return (int)OS_CALL(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
}

static long read_some(int fd, char *buffer, size_t size) {
    return OS_CALL(syscall(SYS_read, fd, buffer, size));
}

void treadle__os_close(int fd) {
    (void)(UNDER_TSAN ? treadle__race_close(fd) : OS_CALL(syscall(SYS_close, fd)));
}

int treadle__os_open_exclusively(const char *path) {
    int fd =
        (int)OS_CALL(syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    /* Unlike flock's, this lock does not pass to a child of fork. */
    struct flock whole = {.l_type = F_WRLCK};
    long locked = fd < 0 ? 0 : OS_CALL(fcntl(fd, F_SETLK, &whole));
    if (locked == -EAGAIN || locked == -EACCES) {
        treadle__os_close(fd);
        return -EBUSY;
    }
    return fd;
}

bool treadle__os_cut_at(int fd, int64_t offset) {
    return OS_CALL(lseek(fd, 0, SEEK_END)) >= offset && OS_CALL(ftruncate(fd, offset)) == 0 &&
           OS_CALL(lseek(fd, offset, SEEK_SET)) == offset;
}

int treadle__os_write_all(int fd, const char *text, size_t size) {
    for (size_t done = 0; done < size;) {
        long written = OS_CALL(syscall(SYS_write, fd, text + done, size - done));
        if (written == -EAGAIN) {
            (void)OS_CALL(poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1));
        } else if (written < 0 && written != -EINTR) {
            return (int)written;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

long treadle__os_read_text(const char *path, char *text, size_t size) {
    text[0] = '\0';
    int fd = open_to_read(path);
    if (fd < 0) {
        return fd;
    }
    long length = read_some(fd, text, size - 1);
    treadle__os_close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length;
}

static bool find_line_in(int fd, bool (*visit)(char *line, void *arg), void *arg) {
    char buffer[8192] = {0};
    size_t held = 0;
    bool skipping = false;
    for (;;) {
        long got = read_some(fd, buffer + held, sizeof buffer - 1 - held);
        if (got <= 0) {
            buffer[held] = '\0';
            return held > 0 && !skipping && visit(buffer, arg);
        }
        char *line = buffer;
        char *end = buffer + held + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
            *newline = '\0';
            if (!skipping && visit(line, arg)) {
                return true;
            }
            skipping = false;
            line = newline + 1;
        }
        held = (size_t)(end - line);
        if (held == sizeof buffer - 1) {
            skipping = true;
            held = 0;
        }
        memmove(buffer, line, held);
    }
}

bool treadle__os_find_line(const char *path, bool (*visit)(char *line, void *arg), void *arg) {
    int fd = open_to_read(path);
    if (fd < 0) {
        return false;
    }
    bool found = find_line_in(fd, visit, arg);
    treadle__os_close(fd);
    return found;
}
