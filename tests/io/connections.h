/* Connections on loopback and in this process, and checks on what flows through them. */
#ifndef TESTS_IO_CONNECTIONS_H
#define TESTS_IO_CONNECTIONS_H

#include <string.h>

#include "support/test.h"
#include "support/workloads.h"

#define PATIENTLY treadle_after(PATIENCE)
#define BRIEFLY treadle_after(2 * TREADLE_MS)
#define ALREADY_PAST treadle_after(-TREADLE_SEC)

/* What is written to `writer` can be read from `reader`. Sockets work both ways. */
typedef struct {
    treadle_io reader, writer;
} connection;

connection connect_tcp(void);
connection connect_unix(void);
connection connect_memory(void);
connection connect_pipe(void);
connection connect_named_pipe(void); /* which, on any kernel, can only be polled and then called */
void close_both(connection ends);

/* Runs a check on a connection of each of those kinds, and closes what it leaves open. */
void for_each_kind(void (*check)(connection *ends));

treadle_io listen_on(const char *network, const char *address);
connection connect_to(treadle_io listener, const char *network);

/* A listener, as `reader`, whose backlog is full with one connection, which is `writer`. */
connection make_deaf_listener(const char *network, const char *address);

typedef struct {
    char text[TREADLE_ADDRESS_MAX];
} spelling;

spelling address_of(treadle_io socket);

/* A path in a private folder. The folder is removed at exit, and must then be empty. */
spelling temporary_path(const char *name);

/* Fails if the read lasts until its deadline, whose last try would hide a lost wake-up. */
ssize_t read_promptly(treadle_io io, void *buf, size_t n);

void write_text(treadle_io io, const char *text);
void expect_text(treadle_io io, const char *text);
void expect_end(treadle_io io);

/* Writes zeros until there is no room, and returns how many. */
size_t fill_up(treadle_io io);

/* Reads and drops this many bytes. */
void drain(treadle_io io, size_t n);

/* Makes it likely that those just spawned are waiting. No outcome may depend on that. */
void let_others_wait(void);

/* Bodies for spawn(). Each takes a pointer to a handle, and waits on it until it is closed. */
void read_until_closed(void *io);
void write_until_closed(void *io);
void accept_until_closed(void *io);

/* Runs a function as the only member of a group, which is cancelled before or during the run. */
void run_cancelled(int (*fn)(void *), void *arg);
void run_and_cancel(int (*fn)(void *), void *arg);

#endif
