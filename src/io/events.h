/* The poller has one handler, which is that of handles. This lends its services to one other. */
#ifndef TREADLE_IO_EVENTS_H
#define TREADLE_IO_EVENTS_H

#include "sched/poller.h"

typedef void event_handler(struct machine *m, struct queue *woken);

/* As treadle__poller_add(), for each time that `fd` becomes readable. There is only one `handler`.
 */
int treadle__poll_without_handle(int fd, event_handler *handler);

#endif
