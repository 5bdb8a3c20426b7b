/* Child processes. */
#ifndef TREADLE_OS_PROCESS_H
#define TREADLE_OS_PROCESS_H

#include <treadle/process.h>

#include "os/base.h"

/* Returns the child's id. For each standard stream in turn, the child duplicates `streams[i]` onto
 * it, unless that is negative. This blocks, and allocates. */
pid_t treadle__os_spawn(const treadle_command *command, const int streams[3]);

/* Forks a child that exits with the result of `fn`, or dies of SIGALRM, and waits for it. */
int treadle__os_call_in_child(int (*fn)(void *), void *arg, int64_t time_limit,
                              treadle_exit_status *how);

/* A descriptor that becomes readable when the child has ended. */
int treadle__os_process_open(pid_t pid);

/* -EAGAIN while the child runs. Afterwards it stays a zombie, so that its id is not reused. */
int treadle__os_process_peek(int pidfd, treadle_exit_status *how);

void treadle__os_process_reap(pid_t pid); /* blocks until it has ended */
int treadle__os_process_signal(int pidfd, int signal);
int treadle__os_kill(pid_t pid_or_negated_group, int signal);

#endif
