/* getaddrinfo cannot be interrupted, so each call is made by a goroutine of its own, which the
 * caller may abandon. That goroutine holds a thread, so it must first have one of a few permits. */
#include "io/resolve.h"

#include <string.h>
#include <treadle/goroutine.h>
#include <treadle/sched.h>
#include <treadle/sync.h>

#include "io/common.h"
#include "os/sanitizer.h"
#include "os/socket.h"

enum { MAX_LOOK_UPS = 16 };

static treadle_semaphore permits;

struct look_up {
    atomic_int owners; /* the caller and the goroutine */
    struct endpoint endpoint;
    treadle_waitgroup answered; /* the rest is the goroutine's until then */
    int error;
    struct addrinfo *found;
};

static void disown(struct look_up *look_up) {
    race_release(&look_up->owners);
    if (atomic_fetch_sub(&look_up->owners, 1) == 1) {
        race_acquire(&look_up->owners);
        KEEP_ERRNO;
        if (!look_up->error) {
            freeaddrinfo(look_up->found);
        }
        free(look_up);
    }
}

static void answer(void *arg) {
    struct look_up *look_up = arg;
    const struct endpoint *endpoint = &look_up->endpoint;
    treadle_blocking_enter();
    look_up->error = treadle__os_look_up(
        endpoint->host[0] ? endpoint->host : NULL, endpoint->service[0] ? endpoint->service : NULL,
        endpoint->network.family, endpoint->network.type, &look_up->found);
    treadle_syscall_exit();
    treadle_semaphore_release(&permits, 1);
    treadle_waitgroup_done(&look_up->answered);
    disown(look_up);
}

static int take_permit(treadle_deadline deadline) {
    static atomic_bool stocked;
    if (!atomic_exchange(&stocked, true)) {
        treadle_semaphore_release(&permits, MAX_LOOK_UPS);
    }
    return treadle_semaphore_acquire(&permits, 1, deadline);
}

static int start_look_up(struct look_up **out, const struct endpoint *endpoint,
                         treadle_deadline deadline) {
    int error = take_permit(deadline);
    if (error) {
        return error;
    }
    struct look_up *look_up = allocate_with_buffer(sizeof *look_up, 0);
    error = -ENOMEM;
    if (look_up) {
        *look_up = (struct look_up){.owners = 2, .endpoint = *endpoint};
        treadle_waitgroup_add(&look_up->answered, 1);
        error = treadle_go_with(&(treadle_attr){.name = "getaddrinfo"}, answer, look_up);
    }
    if (error) {
        treadle_semaphore_release(&permits, 1);
        free_keeping_errno(look_up);
        return error;
    }
    *out = look_up;
    return 0;
}

static bool is_among(const treadle_address *address, const treadle_address *others, int count) {
    for (int i = 0; i < count; i++) {
        if (treadle__address_equal(address, &others[i])) {
            return true;
        }
    }
    return false;
}

static int copy_answer(treadle_address *out, size_t capacity, const struct look_up *look_up) {
    int count = 0;
    for (const struct addrinfo *entry = look_up->found; entry && (size_t)count < capacity;
         entry = entry->ai_next) {
        treadle_address address = {.size = entry->ai_addrlen};
        memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
        if (!look_up->endpoint.service[0]) {
            treadle__address_set_port(&address, look_up->endpoint.port);
        }
        if (!is_among(&address, out, count)) {
            out[count++] = address;
        }
    }
    return count;
}

static int ask_system(treadle_address *out, size_t capacity, const struct endpoint *endpoint,
                      treadle_deadline deadline) {
    if (deadline.ns == TREADLE_NOW.ns) {
        return -ETIMEDOUT;
    }
    struct look_up *look_up = NULL;
    int result = start_look_up(&look_up, endpoint, deadline);
    if (result) {
        return result;
    }
    result = treadle_waitgroup_wait(&look_up->answered, deadline);
    if (result == 0) {
        result = look_up->error ? look_up->error : copy_answer(out, capacity, look_up);
    }
    disown(look_up);
    return result;
}

/* An IPv6 wildcard can serve both families, so it comes first; ::1 may be absent, so it is last. */
static int list_well_known(treadle_address *out, size_t capacity, enum well_known_host host,
                           int family, int port) {
    static const int orders[][2] = {
        [HOST_WILDCARD] = {AF_INET6, AF_INET}, [HOST_LOOPBACK] = {AF_INET, AF_INET6}};
    int count = 0;
    for (int i = 0; i < 2 && (size_t)count < capacity; i++) {
        if (family == AF_UNSPEC || family == orders[host][i]) {
            treadle__address_of_host(&out[count++], host, orders[host][i], port);
        }
    }
    return count;
}

int treadle__resolve(treadle_address *out, size_t capacity, const struct endpoint *endpoint,
                     enum well_known_host if_empty, treadle_deadline deadline) {
    int error = check_cancellation(deadline);
    if (error || endpoint->host[0]) {
        return error ? error : ask_system(out, capacity, endpoint, deadline);
    }
    int port = endpoint->port;
    if (endpoint->service[0]) {
        int count = ask_system(out, 1, endpoint, deadline);
        if (count < 0) {
            return count;
        }
        port = treadle_address_port(out);
    }
    if (!endpoint->literal.size) {
        return list_well_known(out, capacity, if_empty, endpoint->network.family, port);
    }
    *out = endpoint->literal;
    if (endpoint->service[0]) {
        treadle__address_set_port(out, port);
    }
    return 1;
}

int treadle_resolve(treadle_address *out, size_t capacity, const char *network, const char *address,
                    treadle_deadline deadline) {
    struct endpoint endpoint;
    int error = capacity ? treadle__endpoint_parse(&endpoint, network, address) : -EINVAL;
    return error ? error : treadle__resolve(out, capacity, &endpoint, HOST_LOOPBACK, deadline);
}
