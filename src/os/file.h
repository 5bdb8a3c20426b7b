/* Reading the kernel's text files without stdio, whose locks a preempted goroutine may hold. */
#ifndef TREADLE_OS_FILE_H
#define TREADLE_OS_FILE_H

#include "os/base.h"

/* Reads up to size - 1 bytes and terminates them. Returns their number. */
long treadle__os_read_text(const char *path, char *text, size_t size);

/* Passes each line, terminated and without its newline, until `visit` returns true. Returns whether
 * it did. Lines of over 8 KiB are skipped. */
bool treadle__os_find_line(const char *path, bool (*visit)(char *line, void *arg), void *arg);

void treadle__os_close(int fd);

#endif
