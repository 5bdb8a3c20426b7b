/* The buffered reader. Bytes leave the buffer only when a call succeeds, so a time-out loses none.
 */
#include <stdlib.h>
#include <string.h>
#include <treadle/buffer.h>

#include "io/common.h"

enum { COPY_CAPACITY = 64 * 1024 };

struct treadle_reader {
    treadle_io io;
    size_t capacity;
    size_t start, end; /* of the bytes that are yet to be consumed */
    size_t searched;   /* this many of them are known not to be `delimiter` */
    char delimiter;
    bool owes_end; /* it has met the end without reporting it, and a terminal tells only once */
    char bytes[];  /* with one to spare, to terminate a last line that has no ending */
};

treadle_reader *treadle_reader_new(treadle_io io, size_t capacity) {
    capacity = capacity ? capacity : DEFAULT_BUFFER_CAPACITY;
    treadle_reader *reader = allocate_with_buffer(sizeof *reader + 1, capacity);
    if (reader) {
        *reader = (treadle_reader){.io = io, .capacity = capacity};
    }
    return reader;
}

void treadle_reader_free(treadle_reader *reader) {
    free_keeping_errno(reader);
}

static size_t buffered(const treadle_reader *reader) {
    return reader->end - reader->start;
}

/* Returns the bytes, which stay in place until the next fill. */
static char *consume(treadle_reader *reader, size_t n) {
    char *first = reader->bytes + reader->start;
    reader->start += n;
    reader->searched -= smaller(n, reader->searched);
    return first;
}

static size_t copy_out(treadle_reader *reader, void *buf, size_t n) {
    n = smaller(n, buffered(reader));
    if (n) {
        memcpy(buf, consume(reader, n), n);
    }
    return n;
}

/* Reads once more. The buffer must not be full. */
static ssize_t fill(treadle_reader *reader, treadle_deadline deadline) {
    if (reader->owes_end) {
        reader->owes_end = false;
        return 0;
    }
    size_t held = buffered(reader);
    /* Moving no more than has been consumed keeps the cost linear, unless there is no choice. */
    if (held <= reader->start || reader->end == reader->capacity) {
        memmove(reader->bytes, reader->bytes + reader->start, held);
        reader->start = 0;
        reader->end = held;
    }
    ssize_t got = treadle_read(reader->io, reader->bytes + reader->end,
                               reader->capacity - reader->end, deadline);
    if (got > 0) {
        reader->end += (size_t)got;
    }
    return got;
}

static int early_end(size_t bytes_before_it) {
    return bytes_before_it ? -EPROTO : -ENODATA;
}

static int fill_to(treadle_reader *reader, size_t n, treadle_deadline deadline) {
    while (buffered(reader) < n) {
        ssize_t got = fill(reader, deadline);
        if (got <= 0) {
            return got ? (int)got : early_end(buffered(reader));
        }
    }
    return 0;
}

ssize_t treadle_reader_read(treadle_reader *reader, void *buf, size_t n,
                            treadle_deadline deadline) {
    ssize_t result = check_cancellation(deadline);
    if (result == 0 && n > 0 && buffered(reader) == 0) {
        if (n >= reader->capacity && !reader->owes_end) {
            return treadle_read(reader->io, buf, n, deadline);
        }
        result = fill(reader, deadline);
    }
    return result < 0 ? result : (ssize_t)copy_out(reader, buf, n);
}

int treadle_reader_exact(treadle_reader *reader, void *buf, size_t n, size_t *got,
                         treadle_deadline deadline) {
    size_t done = 0;
    int error = check_cancellation(deadline);
    if (!error && n <= reader->capacity) {
        error = fill_to(reader, n, deadline);
        done = error ? 0 : copy_out(reader, buf, n);
    }
    while (!error && done < n) {
        ssize_t more = treadle_reader_read(reader, (char *)buf + done, n - done, deadline);
        if (more > 0) {
            done += (size_t)more;
        } else {
            error = more ? (int)more : early_end(done);
        }
    }
    if (got) {
        *got = done;
    }
    return error;
}

/* Returns the count of bytes up to and including the delimiter. At the end of the stream it returns
 * 0, and so `-EPROTO` here is always the handle's own. */
static ssize_t search(treadle_reader *reader, char delimiter, treadle_deadline deadline) {
    int error = check_cancellation(deadline);
    if (error) {
        return error;
    }
    if (delimiter != reader->delimiter) {
        reader->delimiter = delimiter;
        reader->searched = 0;
    }
    for (;;) {
        const char *first = reader->bytes + reader->start;
        const char *found =
            memchr(first + reader->searched, delimiter, buffered(reader) - reader->searched);
        if (found) {
            return found - first + 1;
        }
        reader->searched = buffered(reader);
        ssize_t got = buffered(reader) < reader->capacity ? fill(reader, deadline) : -EMSGSIZE;
        if (got <= 0) {
            return got;
        }
    }
}

ssize_t treadle_reader_until(treadle_reader *reader, char delimiter, const char **data,
                             treadle_deadline deadline) {
    ssize_t size = search(reader, delimiter, deadline);
    *data = size > 0 ? consume(reader, (size_t)size) : NULL;
    return size ? size : early_end(buffered(reader));
}

ssize_t treadle_reader_line(treadle_reader *reader, char **line, treadle_deadline deadline) {
    *line = NULL;
    ssize_t size = search(reader, '\n', deadline);
    if (size < 0 || buffered(reader) == 0) {
        return size < 0 ? size : -ENODATA;
    }
    reader->owes_end = size == 0;
    size_t length = size ? (size_t)size - 1 : buffered(reader);
    *line = consume(reader, size ? (size_t)size : length);
    if (size > 1 && (*line)[length - 1] == '\r') {
        length--;
    }
    (*line)[length] = '\0';
    return (ssize_t)length;
}

ssize_t treadle_reader_peek(treadle_reader *reader, size_t n, const char **data,
                            treadle_deadline deadline) {
    int error = n > reader->capacity ? -EMSGSIZE : check_cancellation(deadline);
    if (!error) {
        error = fill_to(reader, n, deadline);
    }
    *data = error ? NULL : reader->bytes + reader->start;
    return error ? error : (ssize_t)buffered(reader);
}

size_t treadle_reader_skip(treadle_reader *reader, size_t n) {
    n = smaller(n, buffered(reader));
    consume(reader, n);
    return n;
}

int treadle_reader_copy(treadle_reader *reader, treadle_io to, uint64_t limit, uint64_t *copied,
                        treadle_deadline deadline) {
    uint64_t done = 0;
    int error = 0;
    while (!error && done < limit) {
        /* Two handles that are always ready would never notice the deadline. */
        if (done && deadline.ns != NEVER && treadle_now() >= deadline.ns) {
            error = -ETIMEDOUT;
            break;
        }
        ssize_t got = buffered(reader) ? 1 : fill(reader, deadline);
        if (got <= 0) {
            error = (int)got;
            break;
        }
        size_t written = 0;
        error = treadle_write(to, reader->bytes + reader->start,
                              smaller(buffered(reader), limit - done), &written, deadline);
        consume(reader, written);
        done += written;
    }
    if (copied) {
        *copied = done;
    }
    return error;
}

int treadle_copy(treadle_io to, treadle_io from, uint64_t *copied, treadle_deadline deadline) {
    if (copied) {
        *copied = 0;
    }
    treadle_reader *reader = treadle_reader_new(from, COPY_CAPACITY);
    int error = reader ? treadle_reader_copy(reader, to, UINT64_MAX, copied, deadline) : -ENOMEM;
    treadle_reader_free(reader);
    return error;
}
