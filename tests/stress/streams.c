#include "stress/scenes.h"
#include "support/loopback.h"

enum { LARGEST_PIECE = 32768 };

/* Bytes cross a connection in pieces of any size, and may be cut short by a close at either end. */
struct stream {
    treadle_io from, to;
    size_t length;
    unsigned char salt;
    bool is_cut;
};

static unsigned char byte_at(const struct stream *stream, size_t offset) {
    return (unsigned char)(offset % 251 + stream->salt);
}

static bool was_cut(const struct stream *stream, ssize_t result) {
    return stream->is_cut && (result == -EBADF || result == -EPIPE || result == -ECONNRESET);
}

static void close_end(const struct stream *stream, treadle_io end) {
    int result = treadle_close(end);
    if (!was_cut(stream, result))
        assert_ok(result);
}

static void write_stream(struct actor *me) {
    struct stream *stream = me->scene;
    unsigned char piece[LARGEST_PIECE];
    for (size_t done = 0, written = 0; done < stream->length; done += written) {
        size_t size = (size_t)roll_size(&me->dice, LARGEST_PIECE);
        size = size < stream->length - done ? size : stream->length - done;
        for (size_t i = 0; i < size; i++)
            piece[i] = byte_at(stream, done + i);
        treadle_deadline deadline = any_deadline(&me->dice);
        int result = treadle_write(stream->from, piece, size, &written, deadline);
        if (was_cut(stream, result))
            break;
        if (in_time(&me->dice, result, deadline))
            assert_true(written == size);
    }
    close_end(stream, stream->from);
}

static void read_stream(struct actor *me) {
    struct stream *stream = me->scene;
    unsigned char piece[LARGEST_PIECE];
    size_t done = 0;
    for (ssize_t got = 1; got != 0;) {
        treadle_deadline deadline = any_deadline(&me->dice);
        got = treadle_read(stream->to, piece, (size_t)roll_size(&me->dice, sizeof piece), deadline);
        if (was_cut(stream, got))
            break;
        in_time(&me->dice, got, deadline);
        for (ssize_t i = 0; i < got; i++)
            assert_true(piece[i] == byte_at(stream, done++));
    }
    assert_true(done == stream->length || (stream->is_cut && done < stream->length));
    close_end(stream, stream->to);
}

static void cut_stream(struct actor *me) {
    struct stream *stream = me->scene;
    assert_ok(treadle_sleep(roll_size(&me->dice, 2000000)));
    close_end(stream, one_in(&me->dice, 2) ? stream->from : stream->to);
}

void play_stream(struct dice *dice) {
    struct stream stream = {.length = (size_t)roll_size(dice, 2000 * steps_allowed(500)),
                            .salt = (unsigned char)roll(dice, 256),
                            .is_cut = one_in(dice, 3)};
    switch (roll(dice, 4)) {
    case 0:
        assert_ok(treadle_pipe(&stream.to, &stream.from));
        break;
    case 1:
        assert_ok(treadle_socket_pair(&stream.to, &stream.from, "unix"));
        break;
    case 2:
        assert_ok(treadle_memory_pair(&stream.to, &stream.from, 1000U << roll(dice, 6)));
        break;
    default:
        connect_over_loopback(&stream.from, &stream.to, TREADLE_FOREVER);
    }
    struct cast cast = {.dice = dice};
    cast_add(&cast, 1, read_stream, &stream);
    cast_add(&cast, 1, write_stream, &stream);
    cast_add(&cast, stream.is_cut, cut_stream, &stream);
    cast_join(&cast);
}
