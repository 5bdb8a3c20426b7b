/* chat [LISTEN]: one chat room, for `nc`. A client's first line is its name.
 *
 * Each member has a goroutine that listens to it, and one that writes to it from a bounded outbox.
 * A speaker only ever tries an outbox, so a member that does not read delays nobody: when its
 * outbox is full, it is dropped.
 */
#include "common/service.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { MAX_NAME = 32, MAX_LINE = 1024, OUTBOX_LINES = 1024, SOCKET_BUFFER = 64 * 1024 };

#define PATIENCE (60 * TREADLE_SEC)

/* One copy serves every outbox. */
typedef struct {
    atomic_int references;
    size_t size;
    char text[];
} message;

typedef struct member {
    LIST_ENTRY(member) link;
    treadle_io connection;
    treadle_chan *outbox; /* Of `message *`. */
    atomic_bool too_slow;
    char name[MAX_NAME + 1];
} member;

static struct {
    treadle_mutex lock; /* Also gives everyone the same order of messages. */
    LIST_HEAD(, member) members;
} room;

static void release(message *said) {
    if (--said->references == 0) {
        free(said);
    }
}

static void deliver(message *said) {
    treadle_mutex_lock(&room.lock);
    for (member *each = LIST_FIRST(&room.members); each; each = LIST_NEXT(each, link)) {
        said->references++;
        if (treadle_chan_send(each->outbox, &said, TREADLE_NOW) < 0) {
            said->references--;
            each->too_slow = true;
            treadle_close(each->connection); /* Wakes both of its goroutines. */
        }
    }
    treadle_mutex_unlock(&room.lock);
}

__attribute__((format(printf, 1, 2))) static void broadcast(const char *format, ...) {
    char text[MAX_NAME + MAX_LINE + 64];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    message *said = malloc(sizeof *said + size);
    if (said) {
        atomic_init(&said->references, 1);
        said->size = size;
        memcpy(said->text, text, size);
        deliver(said);
        release(said);
    }
}

/* It drains the outbox even after a failure, to release the messages. */
static int write_outbox(void *arg) {
    member *self = arg;
    treadle_shield(true);
    for (message *said; treadle_chan_recv(self->outbox, &said, TREADLE_FOREVER) == 0;) {
        treadle_deadline deadline = treadle_after(PATIENCE);
        if (treadle_write(self->connection, said->text, said->size, NULL, deadline) < 0) {
            treadle_close(self->connection);
        }
        release(said);
    }
    return 0;
}

/* Control characters would let one member drive the terminals of the others. */
static char *printable(char *line, ssize_t size) {
    for (ssize_t i = 0; i < size; i++) {
        if (((unsigned char)line[i] < ' ' && line[i] != '\t') || line[i] == 0x7f) {
            line[i] = '?';
        }
    }
    return line;
}

static void take_part(member *self, treadle_reader *reader) {
    treadle_mutex_lock(&room.lock);
    LIST_INSERT_HEAD(&room.members, self, link);
    treadle_mutex_unlock(&room.lock);
    broadcast("* %s joined\n", self->name);

    char *line = NULL;
    ssize_t size = 0;
    while ((size = treadle_reader_line(reader, &line, TREADLE_FOREVER)) >= 0) {
        broadcast("%s: %s\n", self->name, printable(line, size));
        treadle_yield(); /* The writers keep up with a speaker who has many lines buffered. */
    }

    treadle_mutex_lock(&room.lock);
    LIST_REMOVE(self, link);
    treadle_mutex_unlock(&room.lock);
    const char *reason = self->too_slow ? ": too slow" : size == -EMSGSIZE ? ": line too long" : "";
    broadcast("* %s left%s\n", self->name, reason);
}

static bool read_name(member *self, treadle_reader *reader) {
    static const char rule[] = "* a name has 1 to 32 bytes\n";
    char *line = NULL;
    ssize_t size = treadle_reader_line(reader, &line, treadle_after(PATIENCE));
    if (size < 1 || size > MAX_NAME) {
        treadle_write(self->connection, rule, strlen(rule), NULL, TREADLE_NOW);
        return false;
    }
    memcpy(self->name, printable(line, size), (size_t)size);
    return true;
}

static void serve(treadle_io connection, void *unused) {
    (void)unused;
    /* Left alone, the kernel would hold megabytes for each member that does not read. */
    treadle_set_socket_option(connection, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER},
                              sizeof(int));

    member self = {.connection = connection};
    self.outbox = treadle_chan_new(sizeof(message *), OUTBOX_LINES);
    treadle_reader *reader = treadle_reader_new(connection, MAX_LINE);
    treadle_group *writer = treadle_group_new(TREADLE_FOREVER);
    if (self.outbox && reader && writer && read_name(&self, reader) &&
        treadle_group_go(writer, write_outbox, &self) == 0) {
        take_part(&self, reader);
        treadle_chan_close(self.outbox);
        treadle_group_wait(writer, treadle_after(PATIENCE));
    }
    treadle_close(connection);
    if (writer) {
        treadle_group_join(writer);
    }
    treadle_reader_free(reader);
    treadle_chan_release(self.outbox);
}

int main(int argc, char **argv) {
    if (argc > 2) {
        fputs("usage: chat [LISTEN]\n", stderr);
        return EXIT_FAILURE;
    }
    return run_service(argc == 2 ? argv[1] : "127.0.0.1:7000", serve, NULL);
}
