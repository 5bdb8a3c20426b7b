/* Putting goroutines into known states, and reading what the runtime says of them. */
#ifndef TESTS_INSPECT_STATES_H
#define TESTS_INSPECT_STATES_H

#include "support/test.h"

/* A function that has a frame of its own must be NO_INLINE, and end with KEEP_FRAME. */
#define NO_INLINE __attribute__((noinline))
#define KEEP_FRAME __asm__ volatile("" ::: "memory")

/* wait_at_gate() receives from a channel, until open_gate() closes that. */
void wait_at_gate(void *unused);
void open_gate(void);

/* read_from_pipe() blocks in an unannounced read(), which must not fail, until close_pipe(). */
void open_pipe(void);
void read_from_pipe(void *unused);
void close_pipe(void);

treadle_stats stats_now(void);

/* The text lasts until the next call. */
const char *dump_now(void);

int count_in(const char *text, const char *part);

/* The pattern is a POSIX extended one, in which a dot matches no newline. */
#define assert_matches(text, pattern) assert_matches_at(__FILE__, __LINE__, text, pattern)
void assert_matches_at(const char *file, int line, const char *text, const char *pattern);

/* Skips the test if this build cannot name functions and lines. */
void require_symbols(void);

#endif
