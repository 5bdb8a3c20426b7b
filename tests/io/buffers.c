#include <fcntl.h>

#include "connections.h"

static connection ends;
static treadle_reader *reader;
static treadle_writer *writer;

static void begin(size_t connection_capacity, size_t buffer_capacity) {
    assert_ok(treadle_memory_pair(&ends.reader, &ends.writer, connection_capacity));
    reader = treadle_reader_new(ends.reader, buffer_capacity);
    writer = treadle_writer_new(ends.writer, buffer_capacity);
    assert_true(reader && writer);
}

static void finish(void) {
    treadle_reader_free(reader);
    treadle_writer_free(writer);
    close_both(ends);
}

static void expect_line(const char *expected) {
    char *line = NULL;
    assert_result(treadle_reader_line(reader, &line, PATIENTLY), (int64_t)strlen(expected));
    assert_string_equal(line, expected);
}

static ssize_t try_line(void) {
    return treadle_reader_line(reader, &(char *){0}, BRIEFLY);
}

GO_TEST(lines_lose_their_endings) {
    begin(0, 8);
    write_text(ends.writer, "one\ntwo\r\n\n\r\na\rb\n1234567\nlast\r");
    assert_ok(treadle_close_write(ends.writer));
    const char *lines[] = {"one", "two", "", "", "a\rb", "1234567", "last\r"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        expect_line(lines[i]);
    assert_result(try_line(), -ENODATA);
    finish();
}

GO_TEST(a_long_line_is_refused_and_can_be_skipped) {
    begin(0, 8);
    write_text(ends.writer, "12345678rest\nnext\n");
    assert_result(try_line(), -EMSGSIZE);
    assert_result(try_line(), -EMSGSIZE);
    assert_int_equal(treadle_reader_skip(reader, SIZE_MAX), 8);
    expect_line("rest");
    expect_line("next");
    finish();
}

GO_TEST(a_time_out_loses_no_input) {
    begin(0, 8);
    write_text(ends.writer, "a,b");
    assert_result(try_line(), -ETIMEDOUT);
    char got[16] = "";
    size_t count = 1;
    assert_result(treadle_reader_exact(reader, got, 4, &count, BRIEFLY), -ETIMEDOUT);
    assert_int_equal(count, 0);
    const char *data = NULL;
    assert_result(treadle_reader_peek(reader, 4, &data, BRIEFLY), -ETIMEDOUT);
    assert_result(treadle_reader_until(reader, ',', &data, BRIEFLY), 2);
    assert_memory_equal(data, "a,", 2);

    write_text(ends.writer, "c\n0123456789");
    expect_line("bc");
    assert_result(treadle_reader_exact(reader, got, 12, &count, BRIEFLY), -ETIMEDOUT);
    assert_int_equal(count, 10);
    write_text(ends.writer, "ab");
    assert_ok(treadle_reader_exact(reader, got + count, 12 - count, NULL, PATIENTLY));
    assert_string_equal(got, "0123456789ab");
    finish();
}

GO_TEST(an_early_end_is_told_from_a_clean_one) {
    begin(0, 8);
    write_text(ends.writer, "abc");
    assert_ok(treadle_close_write(ends.writer));
    char got[16];
    const char *data = NULL;
    assert_result(treadle_reader_exact(reader, got, 4, NULL, PATIENTLY), -EPROTO);
    assert_result(treadle_reader_until(reader, ';', &data, PATIENTLY), -EPROTO);
    assert_result(treadle_reader_peek(reader, 9, &data, PATIENTLY), -EMSGSIZE);
    assert_result(treadle_reader_peek(reader, 1, &data, PATIENTLY), 3);
    assert_memory_equal(data, "abc", 3);
    assert_result(treadle_reader_read(reader, got, 1, PATIENTLY), 1);
    assert_result(treadle_reader_exact(reader, got, 16, NULL, PATIENTLY), -EPROTO);
    assert_result(treadle_reader_exact(reader, got, 4, NULL, PATIENTLY), -ENODATA);
    assert_result(treadle_reader_exact(reader, got, 16, NULL, PATIENTLY), -ENODATA);
    assert_result(treadle_reader_read(reader, got, 1, PATIENTLY), 0);
    finish();
}

static int use_buffers(void *unused) {
    (void)unused;
    assert_result(treadle_writer_write(writer, "x", 1, NULL, PATIENTLY), -ECANCELED);
    assert_result(treadle_writer_printf(writer, PATIENTLY, "x"), -ECANCELED);
    assert_result(treadle_reader_read(reader, &(char){0}, 1, PATIENTLY), -ECANCELED);
    return (int)try_line();
}

GO_TEST(cancellation_wins_over_what_is_buffered) {
    begin(0, 0);
    write_text(ends.writer, "one\ntwo\n");
    expect_line("one");
    run_cancelled(use_buffers, NULL);
    expect_line("two");
    assert_int_equal(treadle_writer_buffered(writer), 0);
    finish();
}

GO_TEST(a_writer_holds_bytes_until_they_are_flushed_or_do_not_fit) {
    begin(0, 8);
    assert_ok(treadle_writer_write(writer, "abc", 3, NULL, PATIENTLY));
    assert_ok(treadle_writer_printf(writer, PATIENTLY, "%05d", 42));
    assert_int_equal(treadle_writer_buffered(writer), 8);
    assert_result(treadle_read(ends.reader, &(char){0}, 1, TREADLE_NOW), -ETIMEDOUT);
    assert_ok(treadle_writer_write(writer, "d", 1, NULL, PATIENTLY));
    expect_text(ends.reader, "abc00042");
    assert_ok(treadle_writer_write(writer, " is too long to hold", 20, NULL, PATIENTLY));
    expect_text(ends.reader, "d is too long to hold");
    assert_ok(treadle_writer_printf(writer, PATIENTLY, "and %s is this", "so"));
    assert_ok(treadle_writer_flush(writer, PATIENTLY));
    expect_text(ends.reader, "and so is this");
    finish();
}

GO_TEST(a_time_out_loses_and_repeats_no_output) {
    begin(5, 8);
    size_t taken = 1;
    assert_ok(treadle_writer_write(writer, "1234567", 7, NULL, PATIENTLY));
    assert_result(treadle_writer_write(writer, "ab", 2, &taken, BRIEFLY), -ETIMEDOUT);
    assert_int_equal(taken, 0);
    assert_result(treadle_writer_printf(writer, BRIEFLY, "ab"), -ETIMEDOUT);
    assert_int_equal(treadle_writer_buffered(writer), 2);
    expect_text(ends.reader, "12345");
    assert_result(treadle_writer_write(writer, "abcdefghij", 10, &taken, BRIEFLY), -ETIMEDOUT);
    assert_int_equal(taken, 3);
    expect_text(ends.reader, "67abc");
    assert_int_equal(treadle_writer_buffered(writer), 0);
    finish();
}

GO_TEST(a_copy_from_a_reader_can_be_limited_and_resumed) {
    begin(0, 0);
    connection sink;
    assert_ok(treadle_memory_pair(&sink.reader, &sink.writer, 4));
    write_text(ends.writer, "head\nabcdef tail\n");
    expect_line("head");
    uint64_t copied = 0;
    assert_result(treadle_reader_copy(reader, sink.writer, 6, &copied, BRIEFLY), -ETIMEDOUT);
    assert_int_equal(copied, 4);
    expect_text(sink.reader, "abcd");
    assert_ok(treadle_reader_copy(reader, sink.writer, 2, &copied, PATIENTLY));
    assert_int_equal(copied, 2);
    expect_text(sink.reader, "ef");
    expect_line(" tail");
    close_both(sink);
    finish();
}

GO_TEST(an_endless_copy_meets_its_deadline) {
    assert_ok(treadle_open(&ends.reader, "/dev/zero", O_RDONLY, 0));
    assert_ok(treadle_open(&ends.writer, "/dev/null", O_WRONLY, 0));
    uint64_t copied = 0;
    assert_result(treadle_copy(ends.writer, ends.reader, &copied, BRIEFLY), -ETIMEDOUT);
    assert_at_least(copied, 1);
    close_both(ends);
}

TEST(an_impossible_buffer_is_refused) {
    assert_null(treadle_reader_new((treadle_io){0}, SIZE_MAX));
    assert_null(treadle_writer_new((treadle_io){0}, SIZE_MAX));
}
