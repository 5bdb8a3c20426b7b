/* Waiting for someone else's descriptor, through a handle that lasts as long as the wait. */
#include "io/handle.h"
#include "os/descriptor.h"

static ssize_t attempt_poll(const struct resource *resource, void *unused) {
    (void)unused;
    int events = treadle__os_poll(resource->fd, resource->events);
    if (events > 0 && (events & POLLNVAL)) {
        return -EBADF;
    }
    return events ? events : -EAGAIN;
}

int treadle_wait_fd(int fd, int poll_events, treadle_deadline deadline) {
    struct resource resource = resource_of(fd);
    resource.foreign = true;
    resource.events = (uint16_t)poll_events;
    struct call call = {.side = SIDE_READ, .deadline = deadline};
    int result = fd < 0 ? -EBADF : treadle__handle_new(&call.io, KIND_WATCH, &resource);
    if (result == 0) {
        result = (int)treadle__handle_attempt(&call, attempt_poll, NULL);
        treadle_close(call.io);
    }
    return result;
}
