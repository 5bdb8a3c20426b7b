/* Buffered output that needs no malloc, and no stdio unless it goes to a stream. */
#ifndef TREADLE_INSPECT_TEXT_H
#define TREADLE_INSPECT_TEXT_H

#include <stdio.h>

#include "os/base.h"

enum { LONGEST_PRINT = 512 };

struct text {
    FILE *stream; /* or NULL, for `fd` */
    int fd;
    char *buffer;
    size_t capacity; /* at least LONGEST_PRINT */
    size_t length;
    int64_t flushed; /* bytes */
    int error;       /* the first; nothing is written after it */
};

/* Declares `name`, with a buffer on the stack, which may be a goroutine's and small. */
#define TEXT_TO(name, to_stream, to_fd)          \
    char name##_buffer[2 * LONGEST_PRINT];       \
    struct text name = {.stream = (to_stream),   \
                        .fd = (to_fd),           \
                        .buffer = name##_buffer, \
                        .capacity = 2 * LONGEST_PRINT}

/* It cuts what it prints at LONGEST_PRINT. */
__attribute__((format(printf, 2, 3))) void treadle__print(struct text *text, const char *format,
                                                          ...);
void treadle__put(struct text *text, const char *string);
void treadle__put_number(struct text *text, uint64_t number);

/* As a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void treadle__put_quoted(struct text *text, const char *string);

int treadle__flush(struct text *text); /* returns `error` */

#endif
