#include "sched/service.h"

#include "mem/guard.h"
#include "os/memory.h"
#include "os/sanitizer.h"
#include "os/thread.h"

enum { STACK_SIZE = 256 * 1024 };

static _Atomic int running;

int treadle__services_running(void) {
    return atomic_load(&running);
}

struct machine *treadle__service_machine(const char *name) {
    treadle__os_thread_prepare(name);
    struct machine *m = treadle__machine();
    store_relaxed(&m->inside, true);
    return m;
}

static void *service_main(void *arg) {
    const struct service *service = arg;
    race_ignore_thread(true);
    service->fn();
    race_ignore_thread(false);
    return NULL;
}

int treadle__service_start(struct service *service, void (*fn)(void)) {
    service->fn = fn;
    size_t size = round_up(GUARD_SIZE + STACK_SIZE + treadle__os_thread_locals_size(),
                           treadle__os_page_size());
    char *mapping = treadle__os_map_stacks(size);
    if (!mapping) {
        return -ENOMEM;
    }
    int error = treadle__guard_thread_stack(mapping, GUARD_SIZE);
    if (!error) {
        error = treadle__os_thread_start(&service->thread, mapping + GUARD_SIZE, size - GUARD_SIZE,
                                         service_main, service);
    }
    if (error) {
        treadle__os_unmap(mapping, size);
        return error;
    }
    service->mapping = mapping;
    service->size = size;
    atomic_fetch_add(&running, 1);
    return 0;
}

void treadle__service_stop(struct service *service) {
    if (service->mapping) {
        atomic_fetch_sub(&running, 1);
        treadle__note_post(&service->note);
        treadle__os_thread_join(service->thread);
        treadle__os_unmap(service->mapping, service->size);
        service->mapping = NULL;
    }
}
