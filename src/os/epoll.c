#include "os/epoll.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

int treadle__os_epoll_new(void) {
    return (int)OS_CALL(epoll_create1(EPOLL_CLOEXEC));
}

int treadle__os_epoll_control(int epoll, int operation, int fd, uint32_t events, uint64_t token) {
    struct epoll_event event = {.events = events, .data.u64 = token};
    return (int)OS_CALL(epoll_ctl(epoll, operation, fd, &event));
}

static int wait_in_milliseconds(int epoll, struct epoll_event *events, int capacity, int timeout) {
    return (int)OS_CALL(syscall(SYS_epoll_pwait, epoll, events, capacity, timeout, NULL, 0));
}

int treadle__os_epoll_wait(int epoll, struct epoll_event *events, int capacity, int64_t timeout) {
    static atomic_bool lacks_pwait2; /* before Linux 5.11, and in some sandboxes */
    if (timeout <= 0 || timeout == NEVER) {
        return wait_in_milliseconds(epoll, events, capacity, timeout == NEVER ? -1 : 0);
    }
    struct timespec duration = to_timespec(timeout);
    if (!load_relaxed(&lacks_pwait2)) {
        long count =
            OS_CALL(syscall(SYS_epoll_pwait2, epoll, events, capacity, &duration, NULL, 0));
        if (count != -ENOSYS && count != -EPERM) {
            return (int)count;
        }
        store_relaxed(&lacks_pwait2, true);
    }
    struct pollfd readable = {.fd = epoll, .events = POLLIN};
    int count = (int)OS_CALL(ppoll(&readable, 1, &duration, NULL));
    return count > 0 ? wait_in_milliseconds(epoll, events, capacity, 0) : count;
}

int treadle__os_event_new(void) {
    return (int)OS_CALL(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
}

void treadle__os_event_raise(int event) {
    uint64_t one = 1;
    (void)OS_CALL(syscall(SYS_write, event, &one, sizeof one));
}

void treadle__os_event_clear(int event) {
    uint64_t count = 0;
    (void)OS_CALL(syscall(SYS_read, event, &count, sizeof count));
}
