/* Which descriptor numbers are in the poller.
 *
 * epoll removes by number, and a program may close or redirect a descriptor that treadle_wait_fd()
 * is watching. So a number has one claimant until it is removed, whatever file it stands for. */
#ifndef TREADLE_SCHED_REGISTRY_H
#define TREADLE_SCHED_REGISTRY_H

int treadle__registry_claim(int fd); /* 0, -EEXIST or -ENOMEM */
void treadle__registry_release(int fd);

void treadle__registry_free(void);

#endif
