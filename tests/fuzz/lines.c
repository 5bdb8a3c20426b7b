/* The first bytes choose a reader's capacity, and how the rest is cut into reads and time-outs.
 * However it is cut, each line must be the one that a plain search of the whole input finds. */
#include <string.h>
#include <treadle.h>

#include "fuzz.h"

typedef struct {
    const char *next, *end;
    uint32_t cuts;
} source;

static ssize_t read_piece(void *state, void *buf, size_t n, treadle_deadline deadline) {
    (void)deadline;
    source *from = state;
    from->cuts = from->cuts * 1103515245 + 12345;
    size_t size = from->cuts >> 28;
    if (size == 0)
        return -ETIMEDOUT;
    size = size < n ? size : n;
    size = size < (size_t)(from->end - from->next) ? size : (size_t)(from->end - from->next);
    memcpy(buf, from->next, size);
    from->next += size;
    return (ssize_t)size;
}

/* Returns how many bytes the line took up. */
static size_t check_line(treadle_reader *reader, size_t capacity, const char *rest, size_t left) {
    char *line = NULL;
    ssize_t length;
    while ((length = treadle_reader_line(reader, &line, TREADLE_NOW)) == -ETIMEDOUT)
        continue;
    const char *newline = memchr(rest, '\n', left < capacity ? left : capacity);
    if (!newline && left >= capacity) {
        require(length == -EMSGSIZE);
        return treadle_reader_skip(reader, capacity / 2 + 1);
    }
    if (left == 0) {
        require(length == -ENODATA);
        return 0;
    }
    size_t expected = newline ? (size_t)(newline - rest) : left;
    if (newline && expected && newline[-1] == '\r')
        expected--;
    require(length == (ssize_t)expected && memcmp(line, rest, expected) == 0 && !line[expected]);
    return newline ? (size_t)(newline - rest) + 1 : left;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const treadle_stream_ops ops = {.read = read_piece};
    if (size < 2)
        return 0;
    size_t capacity = 1 + data[0] % 40;
    source from = {(const char *)data + 2, (const char *)data + size, data[1]};
    const char *rest = from.next;
    treadle_io io;
    require(treadle_stream_new(&io, &ops, &from, (treadle_io){0}) == 0);
    treadle_reader *reader = treadle_reader_new(io, capacity);
    for (size_t used = 1; used; rest += used)
        used = check_line(reader, capacity, rest, (size_t)(from.end - rest));
    require(rest == from.end);
    treadle_reader_free(reader);
    require(treadle_close(io) == 0);
    return 0;
}
