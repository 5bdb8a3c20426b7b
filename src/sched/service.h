/* A thread of the runtime's own that runs no goroutine, and takes no signal. Zeroed is stopped. */
#ifndef TREADLE_SCHED_SERVICE_H
#define TREADLE_SCHED_SERVICE_H

#include <pthread.h>

#include "os/note.h"

struct service {
    struct note note; /* for it to sleep on */
    pthread_t thread;
    char *mapping;
    size_t size;
};

int treadle__service_start(struct service *service, void *(*fn)(void *));

/* Posts its note and waits for it to end, if it was started. */
void treadle__service_stop(struct service *service);

#endif
