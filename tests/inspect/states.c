#include "states.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static treadle_chan *gate;
static int pipe_ends[2];

__attribute__((constructor)) static void make_gate(void) {
    gate = treadle_chan_new(0, 0);
}

NO_INLINE void wait_at_gate(void *unused) {
    (void)unused;
    assert_true(treadle_chan_recv(gate, NULL, TREADLE_FOREVER) < 0);
}

void open_gate(void) {
    assert_ok(treadle_chan_close(gate));
}

void open_pipe(void) {
    assert_ok(pipe(pipe_ends));
}

void read_from_pipe(void *unused) {
    (void)unused;
    char byte = 0;
    assert_result(read(pipe_ends[0], &byte, 1), 0);
    assert_ok(close(pipe_ends[0]));
}

void close_pipe(void) {
    assert_ok(close(pipe_ends[1]));
}

treadle_stats stats_now(void) {
    treadle_stats stats;
    assert_ok(treadle_get_stats(&stats));
    return stats;
}

const char *dump_now(void) {
    static char *text;
    static size_t size;
    free(text);
    FILE *stream = open_memstream(&text, &size);
    assert_non_null(stream);
    assert_ok(treadle_dump(stream));
    assert_ok(fclose(stream));
    return text;
}

int count_in(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

void assert_matches_at(const char *file, int line, const char *text, const char *pattern) {
    regex_t compiled;
    assert_ok(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB));
    if (regexec(&compiled, text, 0, NULL, 0) != 0)
        fail_test_at(file, line, "nothing matches /%s/ in:\n%s", pattern, text);
    regfree(&compiled);
}

void require_symbols(void) {
    if (!HAS_SYMBOLS)
        skip_test("this build has no libbacktrace, or no debugging information");
}
