/* epoll, with time-outs in nanoseconds, and event descriptors. All are closed on exec. */
#ifndef TREADLE_OS_EPOLL_H
#define TREADLE_OS_EPOLL_H

#include <sys/epoll.h>

#include "os/base.h"

int treadle__os_epoll_new(void);
int treadle__os_epoll_control(int epoll, int operation, int fd, uint32_t events, uint64_t token);

/* `timeout` is a duration, or NEVER. Returns the number of events. */
int treadle__os_epoll_wait(int epoll, struct epoll_event *events, int capacity, int64_t timeout);

int treadle__os_event_new(void);
void treadle__os_event_raise(int event);
void treadle__os_event_clear(int event);

#endif
