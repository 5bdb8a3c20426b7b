#include "sched/service.h"

#include "mem/guard.h"
#include "os/memory.h"
#include "os/thread.h"

enum { STACK_SIZE = 256 * 1024 };

int treadle__service_start(struct service *service, void *(*fn)(void *)) {
    size_t size = round_up(GUARD_SIZE + STACK_SIZE + treadle__os_thread_locals_size(),
                           treadle__os_page_size());
    char *mapping = treadle__os_map_stacks(size);
    if (!mapping) {
        return -ENOMEM;
    }
    int error = treadle__guard_thread_stack(mapping, GUARD_SIZE);
    if (!error) {
        error = treadle__os_thread_start(&service->thread, mapping + GUARD_SIZE, size - GUARD_SIZE,
                                         fn, NULL);
    }
    if (error) {
        treadle__os_unmap(mapping, size);
        return error;
    }
    service->mapping = mapping;
    service->size = size;
    return 0;
}

void treadle__service_stop(struct service *service) {
    if (service->mapping) {
        treadle__note_post(&service->note);
        treadle__os_thread_join(service->thread);
        treadle__os_unmap(service->mapping, service->size);
        service->mapping = NULL;
    }
}
