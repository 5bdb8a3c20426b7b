/* The poller: one epoll instance, made on first use and closed at shutdown.
 *
 * One idle worker sleeps in it. While none does, busy workers and sysmon look at it now and then.
 * The poller knows descriptors only by their tokens, and passes their events to one handler. */
#ifndef TREADLE_SCHED_POLLER_H
#define TREADLE_SCHED_POLLER_H

#include "os/epoll.h"
#include "sched/machine.h"

/* Runs inside the runtime, perhaps without a P and on several threads at once. It adds those that
 * it claims to `woken`. An event may arrive after its descriptor was removed, and one with the
 * token UINT64_MAX is to be ignored. */
typedef void poll_handler(struct machine *m, const struct epoll_event *events, int count,
                          struct queue *woken);

/* These are called inside the runtime or outside, and on a plain thread during a visit. `events` is
 * epoll's mask, `token` is not UINT64_MAX, and `handler` is always the same one. Adding
 * returns the number to modify and remove: `fd`, or a duplicate if that number is taken. */
int treadle__poller_add(int fd, uint32_t events, uint64_t token, poll_handler *handler);
int treadle__poller_modify(int polled, uint32_t events, uint64_t token);
void treadle__poller_remove(int fd, int polled);

/* For the scheduler. */

enum { POLL_BATCH = 128 };

struct poll_events {
    int count;
    struct epoll_event events[POLL_BATCH];
};

bool treadle__poller_is_in_use(void);

/* Whether there are descriptors, no worker sleeps in the poller, and nobody has looked since. */
bool treadle__poller_is_unwatched_since(int64_t time);

/* Looks without waiting. */
void treadle__poll(struct machine *m, int64_t now, struct queue *woken);

/* For the one worker that sleeps here. An interruption is remembered until it next does. */
int64_t treadle__poller_sleep(struct poll_events *found, int64_t until); /* returns the time */
void treadle__poller_deliver(struct machine *m, const struct poll_events *found,
                             struct queue *woken);
void treadle__poller_interrupt(void);

void treadle__poller_close(void);

#endif
