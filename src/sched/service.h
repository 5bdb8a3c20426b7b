/* A thread of the runtime's own that runs no goroutine, and takes no signal. Zeroed is stopped. */
#ifndef TREADLE_SCHED_SERVICE_H
#define TREADLE_SCHED_SERVICE_H

#include <pthread.h>

#include "sched/machine.h"

struct service {
    struct note note; /* for it to sleep on */
    void (*fn)(void);
    pthread_t thread;
    char *mapping;
    size_t size;
};

int treadle__service_start(struct service *service, void (*fn)(void));

/* For one that will use the scheduler: names its thread, and enters the runtime for good. */
struct machine *treadle__service_machine(const char *name);

int treadle__services_running(void); /* never more than there are */

/* Posts its note and waits for it to end, if it was started. */
void treadle__service_stop(struct service *service);

#endif
