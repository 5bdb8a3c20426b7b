/* Text files without stdio, whose locks a preempted goroutine may hold. */
#ifndef TREADLE_OS_FILE_H
#define TREADLE_OS_FILE_H

#include "os/base.h"

/* Reads up to size - 1 bytes and terminates them. Returns their number. */
long treadle__os_read_text(const char *path, char *text, size_t size);

/* Passes each line, terminated and without its newline, until `visit` returns true. Returns whether
 * it did. Lines of over 8 KiB are skipped. */
bool treadle__os_find_line(const char *path, bool (*visit)(char *line, void *arg), void *arg);

/* Opens a file for writing, creating it if need be. -EBUSY if another process has it open so. */
int treadle__os_open_exclusively(const char *path);

/* Drops all that follows `offset`, and moves there. False if it is not that kind of file. */
bool treadle__os_cut_at(int fd, int64_t offset);

int treadle__os_write_all(int fd, const char *text, size_t size);

void treadle__os_close(int fd);

#endif
