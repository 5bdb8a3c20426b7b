/* Who last added each descriptor number to the poller.
 *
 * epoll removes by number, and a program may close a descriptor that treadle_wait_fd() is watching.
 * By the end of that wait the number may stand for another file, which must stay in the poller. */
#ifndef TREADLE_SCHED_REGISTRY_H
#define TREADLE_SCHED_REGISTRY_H

#include "os/lock.h"

struct registration {
    struct spinlock lock; /* held while the number is added or removed */
    uint64_t token;
};

/* Inside the runtime. NULL if there is no memory, which cannot be once it has succeeded. */
struct registration *treadle__registration_of(int fd);

void treadle__registry_free(void);

#endif
