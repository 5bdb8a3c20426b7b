/* Pipes, terminals and files. New descriptors are closed on exec. */
#ifndef TREADLE_OS_DESCRIPTOR_H
#define TREADLE_OS_DESCRIPTOR_H

#include <sys/stat.h>
#include <sys/uio.h>

#include "os/base.h"

int treadle__os_open(const char *path, int flags, mode_t mode);
int treadle__os_pipe(int fds[2]);
int treadle__os_duplicate(int fd, int above); /* never onto a standard stream */
int treadle__os_close_and_report(int fd);

int treadle__os_status(int fd, struct stat *status);
int treadle__os_path_status(const char *path, struct stat *status); /* of a link, not its target */
int treadle__os_unlink(const char *path);

int treadle__os_file_flags(int fd);
int treadle__os_make_nonblocking(int fd);

bool treadle__os_is_terminal(int fd);

/* Opens the same terminal afresh and non-blocking, which does not affect those who share `fd`. */
int treadle__os_reopen_terminal(int fd, const struct stat *status);

/* Returns poll's revents as they are now. */
int treadle__os_poll(int fd, int events);

/* With `no_wait`, a pipe acts as if it were non-blocking (Linux 6.4), or gives -EOPNOTSUPP. */
ssize_t treadle__os_read(int fd, void *buffer, size_t size, bool no_wait);
ssize_t treadle__os_write(int fd, const struct iovec *parts, size_t count, bool no_wait);

/* The same, but it raises no SIGPIPE. `size` is the sum of the parts. */
ssize_t treadle__os_write_quietly(int fd, const struct iovec *parts, size_t count, size_t size,
                                  bool no_wait);

#endif
