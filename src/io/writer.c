/* The buffered writer. What it has taken stays in the buffer until it has been written. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <treadle/buffer.h>

#include "io/common.h"

struct treadle_writer {
    treadle_io io;
    size_t capacity;
    size_t start, end; /* of the bytes that are yet to be written */
    char *bytes;       /* with one to spare, for vsnprintf's terminator */
};

static int replace_empty_buffer(treadle_writer *writer, size_t capacity) {
    char *bytes = allocate_with_buffer(1, capacity);
    if (!bytes) {
        return -ENOMEM;
    }
    free_keeping_errno(writer->bytes);
    writer->bytes = bytes;
    writer->capacity = capacity;
    return 0;
}

treadle_writer *treadle_writer_new(treadle_io io, size_t capacity) {
    treadle_writer *writer = allocate_with_buffer(sizeof *writer, 0);
    if (!writer) {
        return NULL;
    }
    *writer = (treadle_writer){.io = io};
    if (replace_empty_buffer(writer, capacity ? capacity : DEFAULT_BUFFER_CAPACITY)) {
        free_keeping_errno(writer);
        return NULL;
    }
    return writer;
}

void treadle_writer_free(treadle_writer *writer) {
    if (writer) {
        free_keeping_errno(writer->bytes);
        free_keeping_errno(writer);
    }
}

size_t treadle_writer_buffered(const treadle_writer *writer) {
    return writer->end - writer->start;
}

static size_t room(const treadle_writer *writer) {
    return writer->capacity - writer->end;
}

/* Writes the buffer and then `extra`, in one call. Counts in `*taken` how much of `extra` went. */
static int flush_with(treadle_writer *writer, const void *extra, size_t n, size_t *taken,
                      treadle_deadline deadline) {
    size_t held = treadle_writer_buffered(writer);
    struct iovec parts[] = {{writer->bytes + writer->start, held}, {(void *)extra, n}};
    size_t written = 0;
    int error = treadle_writev(writer->io, parts, n ? 2 : 1, &written, deadline);
    if (written < held) {
        writer->start += written;
    } else {
        writer->start = writer->end = 0;
        *taken = written - held;
    }
    return error;
}

int treadle_writer_flush(treadle_writer *writer, treadle_deadline deadline) {
    size_t none = 0;
    return treadle_writer_buffered(writer) ? flush_with(writer, NULL, 0, &none, deadline)
                                           : check_cancellation(deadline);
}

int treadle_writer_write(treadle_writer *writer, const void *buf, size_t n, size_t *taken,
                         treadle_deadline deadline) {
    size_t done = 0;
    int error;
    if (n > writer->capacity) {
        error = flush_with(writer, buf, n, &done, deadline);
    } else {
        error = n > room(writer) ? treadle_writer_flush(writer, deadline)
                                 : check_cancellation(deadline);
        if (!error && n) {
            memcpy(writer->bytes + writer->end, buf, n);
            writer->end += n;
            done = n;
        }
    }
    if (taken) {
        *taken = done;
    }
    return error;
}

int treadle_writer_printf(treadle_writer *writer, treadle_deadline deadline, const char *format,
                          ...) {
    KEEP_ERRNO;
    int error = check_cancellation(deadline);
    while (!error) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(writer->bytes + writer->end, room(writer) + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            return -EINVAL;
        }
        if ((size_t)length <= room(writer)) {
            writer->end += (size_t)length;
            return 0;
        }
        error = treadle_writer_flush(writer, deadline);
        if (!error && (size_t)length > writer->capacity) {
            error = replace_empty_buffer(writer, (size_t)length);
        }
    }
    return error;
}
