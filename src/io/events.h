/* The poller has one handler, which is that of handles. This lends its services to one other. */
#ifndef TREADLE_IO_EVENTS_H
#define TREADLE_IO_EVENTS_H

#include "sched/poller.h"

/* As treadle__poller_add(), for each time that `fd` becomes readable. `handler` is always the same.
 */
int treadle__poll_without_handle(int fd, poll_handler *handler);

#endif
